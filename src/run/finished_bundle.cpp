#include "run/finished_bundle.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>
#include <link.h>

#include "bundle/names.h"
#include "codegen/weights_hash.h"
#include "run/in_process.h"
#include "run/manifest_reader.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "target/presets.h"

// The linker defines it: the ELF header of the program or library that holds this code.
extern "C" const ElfW(Ehdr) __ehdr_start;  // NOLINT(readability-identifier-naming)

namespace ingot {
namespace {

namespace fs = std::filesystem;

bool isPresent(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

fs::path sibling(fs::path manifest, const char* extension) { return manifest.replace_extension(extension); }

fs::path findManifest(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return path;
  std::vector<std::string> names;
  for (fs::directory_iterator file(path, error); !error && file != fs::directory_iterator(); file.increment(error)) {
    const fs::path& found = file->path();
    if (found.extension() == ".json" && isPresent(sibling(found, ".o"))) names.push_back(found.filename().string());
  }
  if (error) systemError("cannot read {}: {}", path.string(), error.message());
  if (names.empty()) invalid("{} holds no bundle: there is no NAME.json beside a NAME.o", path.string());
  std::ranges::sort(names);
  if (names.size() > 1) usageError("{} holds several bundles, so name one: {}", path.string(), fmt::join(names, ", "));
  return path / names.front();
}

bool hasId(const SharedBytes& file, std::optional<uint32_t> id) {
  if (!id) return true;
  WeightsHash hash;
  hash.add(file.span());
  return hash.value() == *id;
}

Target runnableTarget(const Manifest& manifest) {
  const auto preset = std::ranges::find(presets(), manifest.target, [](const Preset& p) { return p.spec.name; });
  Target target =
      describeTarget(preset == presets().end() ? TargetSpec{manifest.target, manifest.target} : preset->spec);
  const bool fitsOtherwise = runsOnHost(target);
  if (!manifest.features.empty()) {
    target.spec.features = manifest.features;
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = manifest.features.find(',', start);
      target.features.insert(manifest.features.substr(start, end - start));
    }
  }
  if (runsOnHost(target)) return target;
  if (fitsOtherwise) unsupported("the bundle uses instructions that this processor lacks");
  unsupported("the bundle is for {}, which this machine cannot execute", manifest.target);
}

ObjectCode readObject(const fs::path& path, const Manifest& manifest) {
  const SharedBytes file = mapFile(path);
  ElfW(Ehdr) header{};
  if (file.size() >= sizeof header) std::memcpy(&header, file.data(), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) invalid("{} is not an ELF object", path.string());
  if (!hasId(file, manifest.objectId)) invalid("{} is stale or damaged: it is not this manifest's", path.string());
  if (std::memcmp(header.e_ident, __ehdr_start.e_ident, EI_VERSION) != 0 ||
      header.e_machine != __ehdr_start.e_machine) {
    unsupported("{} is for another kind of processor", path.string());
  }
  if (header.e_type != ET_REL) invalid("{} is not a relocatable object", path.string());
  return {.file = file, .helpers = manifest.helpers, .libmFunctions = manifest.libmFunctions};
}

/// The code would leave regions that an edited or stale manifest makes too small. So it is held against the other
/// statement of their sizes: NAME_config, or the header where there is one.
void checkSizes(const fs::path& headerFile, const Manifest& manifest, const ObjectCode& code) {
  const RegionSizes& sizes = manifest.program.sizes;
  const std::array<int64_t, 4> stated = {sizes.constants, sizes.mutables, sizes.activations, sizes.alignment};
  if (manifest.dynamicApi) {
    const LoadedObject object = linkIntoProcess(code);
    if (std::memcmp(object.addressOf(manifest.name + "_config"), stated.data(), sizeof stated) == 0) return;
    invalid("the sizes of the regions are not those in {}_config", manifest.name);
  }
  if (!isPresent(headerFile)) return;
  const SharedBytes header = mapFile(headerFile);
  const std::array macros = {"CONSTANT_MEM_SIZE", "MUTABLE_MEM_SIZE", "ACTIVATIONS_MEM_SIZE", "MEM_ALIGN"};
  for (size_t i = 0; i < macros.size(); ++i) {
    const std::string macro = macroPrefix(manifest.name) + macros[i];
    const std::string_view text = header.text();
    const size_t at = text.find(fmt::format("#define {} ", macro));
    if (at == std::string_view::npos) continue;
    const std::string rest(text.substr(at + std::strlen("#define ") + macro.size(), 64));
    if (std::strtoll(rest.c_str(), nullptr, 10) == stated[i]) continue;
    invalid("{} is not {} in {}, so the two do not belong together", macro, stated[i], headerFile.string());
  }
}

SharedBytes readWeights(const fs::path& path, const Manifest& manifest, const ObjectCode& code) {
  const int64_t size = manifest.program.sizes.constants;
  if (size == 0) return {};
  if (manifest.weightsEmbedded) {
    if (size > std::ssize(code.file.span())) invalid("the object is too short to hold the weights");
    const LoadedObject object = linkIntoProcess(code);
    const auto* start = static_cast<const std::byte*>(object.addressOf(manifest.name + "_weights"));
    return SharedBytes({start, start + size});
  }
  SharedBytes file = mapFile(path);
  if (std::ssize(file.span()) != size) invalid("{} has {} bytes, but must have {}", path.string(), file.size(), size);
  if (!hasId(file, manifest.weightsId)) invalid("{} is stale or damaged: it is not this object's", path.string());
  return file;
}

}  // namespace

FinishedBundle readBundle(const fs::path& path, const std::string& entry) {
  const fs::path file = findManifest(path);
  const SharedBytes contents = mapFile(file);
  return withContext(file.string(), [&] {
    const Manifest manifest = readManifest(contents.text(), entry);
    FinishedBundle bundle{manifest.entry, manifest.program, runnableTarget(manifest),
                          readObject(sibling(file, ".o"), manifest), manifest.macs};
    checkSizes(sibling(file, ".h"), manifest, bundle.code);
    const SharedBytes weights = readWeights(sibling(file, ".weights.bin"), manifest, bundle.code);
    const int64_t size = std::ssize(weights.span());
    bundle.program.buffers.push_back(
        {.region = Region::Constants, .bytes = size, .contents = Tensor({DType::U8, {size}}, weights)});
    return bundle;
  });
}

}  // namespace ingot
