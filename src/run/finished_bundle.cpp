#include "run/finished_bundle.h"

#include <algorithm>

#include <fmt/format.h>

#include "lower/weights_hash.h"
#include "run/in_process.h"
#include "run/manifest_reader.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "target/presets.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

fs::path sibling(fs::path manifest, const char* extension) { return manifest.replace_extension(extension); }

fs::path findManifest(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return path;
  std::vector<std::string> names;
  for (fs::directory_iterator file(path, error); !error && file != fs::directory_iterator(); file.increment(error)) {
    const fs::path& found = file->path();
    // macOS copies a file's attributes into ._FILE.
    if (found.filename().string().starts_with('.')) continue;
    if (std::error_code missing; found.extension() == ".json" && exists(sibling(found, ".o"), missing)) {
      names.push_back(found.filename().string());
    }
  }
  if (error) systemError("cannot read {}: {}", path.string(), error.message());
  if (names.empty()) invalid("{} holds no bundle: there is no NAME.json beside a NAME.o", path.string());
  std::ranges::sort(names);
  if (names.size() > 1) usageError("{} holds several bundles, so name one: {}", path.string(), fmt::join(names, ", "));
  return path / names.front();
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
  if (WeightsHash::of(file.text()) != manifest.objectId) {
    invalid("{} is stale or damaged: it is not this manifest's", path.string());
  }
  return {.file = file, .helpers = manifest.helpers, .libmFunctions = manifest.libmFunctions, .hooks = manifest.hooks};
}

Scalar wordOf(const SharedBytes& weights, DType dtype, int64_t offset) {
  if (offset + sizeOf(dtype) > std::ssize(weights.span())) invalid("the weights are too short for their preface");
  return Scalar::load(dtype, weights.data() + offset);
}

/// An updatable bundle takes the weights of any training.
void checkUpdate(const fs::path& path, const SharedBytes& file, uint32_t layoutId) {
  if (std::ssize(file.span()) < preface::ports || wordOf(file, DType::U32, preface::layoutId).bits() != layoutId)
    invalid("{} is for another layout than this object's", path.string());
  if (wordOf(file, DType::U32, preface::checksum).bits() != WeightsHash::of(file.text().substr(preface::ports)))
    invalid("{} is damaged", path.string());
}

void readScales(const SharedBytes& weights, int64_t earlier, Program& program) {
  int64_t offset = preface::ports + earlier * preface::bytesOfPort;
  for (auto* list : {&program.inputs, &program.outputs}) {
    for (Placeholder& port : *list) {
      if (!port.quantization) continue;
      port.quantization->scale = wordOf(weights, DType::F32, offset).real();
      port.quantization->zeroPoint = wordOf(weights, DType::I32, offset + 4).integer();
      offset += preface::bytesOfPort;
    }
  }
}

SharedBytes readWeights(const fs::path& path, const Manifest& manifest, const ObjectCode& code) {
  const int64_t size = manifest.program.regions[Region::Constants].bytes;
  if (size == 0) return {};
  if (manifest.weightsEmbedded) {
    if (size > std::ssize(code.file.span())) invalid("the object is too short to hold the weights");
    const LoadedObject object = linkIntoProcess(code);
    const auto* start = static_cast<const std::byte*>(object.addressOf(manifest.name + "_weights"));
    return SharedBytes({start, start + size});
  }
  SharedBytes file = mapFile(path);
  if (manifest.layoutId) checkUpdate(path, file, *manifest.layoutId);
  if (std::ssize(file.span()) != size) invalid("{} has {} bytes, but must have {}", path.string(), file.size(), size);
  if (!manifest.layoutId && WeightsHash::of(file.text()) != manifest.weightsId) {
    invalid("{} is stale or damaged: it is not this object's", path.string());
  }
  return file;
}

}  // namespace

FinishedBundle readBundle(const fs::path& path, const std::string& entry) {
  const fs::path file = findManifest(path);
  const SharedBytes contents = mapFile(file);
  return withContext(file.string(), [&] {
    const Manifest manifest = readManifest(contents.text(), entry);
    FinishedBundle bundle{
        manifest.entry, manifest.program, runnableTarget(manifest), readObject(sibling(file, ".o"), manifest),
        manifest.macs,  manifest.labels};
    const SharedBytes weights = readWeights(sibling(file, ".weights.bin"), manifest, bundle.code);
    if (manifest.layoutId) readScales(weights, manifest.earlierScales, bundle.program);
    const int64_t size = std::ssize(weights.span());
    bundle.program.buffers.push_back(
        {.region = Region::Constants, .bytes = size, .contents = Tensor({DType::U8, {size}}, weights)});
    return bundle;
  });
}

}  // namespace ingot
