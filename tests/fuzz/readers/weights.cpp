#include <algorithm>
#include <cstring>

#include "fuzz/readers.h"
#include "ingot/compile.h"
#include "ingot/run.h"
#include "lower/weights_hash.h"
#include "support/mapped_file.h"
#include "support/tool.h"

namespace ingot::fuzz {
namespace {

std::string weightsOfUpdatableBundle(const std::filesystem::path& folder) {
  ingot::compile(INGOT_ROOT "/examples/digits/digits_int8.tflite", folder, {.model = {.updatable = true}}, "net");
  return std::string(mapFile(folder / "net.weights.bin").text());
}

/// Each three bytes of the input are a position and its new value. The checksum is then mended, as a training's is.
std::string changedBy(std::string weights, std::string_view changes) {
  const auto byteAt = [&](size_t i) -> size_t { return static_cast<unsigned char>(changes[i]); };
  for (size_t i = 0; i + 3 <= changes.size(); i += 3)
    weights[(byteAt(i) << 8 | byteAt(i + 1)) % weights.size()] = changes[i + 2];
  const uint32_t checksum = WeightsHash::of(std::string_view(weights).substr(preface::ports));
  std::memcpy(weights.data() + preface::checksum, &checksum, sizeof checksum);
  return weights;
}

}  // namespace

void weights(Input input) {
  static const TemporaryFolder folder;
  static const std::string sound = weightsOfUpdatableBundle(folder.path());
  for (const std::string& update : {std::string(asText(input)), changedBy(sound, asText(input))}) {
    folder.write("net.weights.bin", update);
    const auto run = [](Input) {
      Session session = Session::ofBundle(folder.path());
      session.run(seededInputs(session.info(), /*seed=*/0));
    };
    tolerateRefusal(run, input);
  }
}

}  // namespace ingot::fuzz
