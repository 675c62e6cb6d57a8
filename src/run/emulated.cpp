#include "run/emulated.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "run/driver/job.h"
#include "run/platforms.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

constexpr std::pair<const char*, std::string_view> driverFiles[] = {
#include "driver_files_generated.h"
};

constexpr const char* imageFile = "image.bin";

class EmulatedRunner final : public Runner {
 public:
  EmulatedRunner(const Program& program, const Target& target, const RunOptions& options)
      : Runner(program, target, options, sizeof(Job) + program.layers.size() * sizeof(int64_t)),
        profile_(options.profile),
        platform_(platformFor(target, code(), options.profile)) {
    for (const auto& [name, text] : driverFiles) folder_.write(name, text);
    folder_.write("image_file.h", fmt::format("#define IMAGE_FILE {:?}\n", (folder_.path() / imageFile).string()));
    folder_.write("model.o", code().file.text());
    runTool(folder_.locate(platform_.link));
  }

 private:
  int invoke(MemoryImage& memory, bool resetFirst, Measurements& measurements) override {
    const std::span<std::byte> image = memory.bytes();
    if (image.size() > INT32_MAX) unsupported("the model is too large to run on an emulator");
    Job job{.imageBytes = static_cast<uint32_t>(image.size()), .resetFirst = resetFirst};
    for (int i = 0; i < 3; ++i) job.regions[i] = memory.region(static_cast<Region>(i)).data() - image.data();
    const std::span<std::byte> costs = image.subspan(sizeof job, std::span(measurements.layerCosts).size_bytes());
    std::memcpy(image.data(), &job, sizeof job);
    std::ranges::fill(costs, std::byte{0});

    emulate(memory);

    std::memcpy(&job, image.data(), sizeof job);
    std::ranges::copy(costs, std::as_writable_bytes(std::span(measurements.layerCosts)).begin());
    for (int64_t& cost : measurements.layerCosts) {
      cost = std::llround(static_cast<double>(cost) * int{CalibrationInstructions} / job.calibrationTicks);
    }
    if (!profile_) {
      measurements.stackBytes = job.stackBytes;
      ensure(job.stackBytes <= code().stackBytes, "the generated code took more stack than its bound");
    }
    return job.status;
  }

  void emulate(MemoryImage& memory) const {
    const std::string image = folder_.write(imageFile, asText(memory.bytes()));
    runTool(folder_.locate(platform_.run));

    const SharedBytes result = mapFile(image);
    if (result.size() != memory.bytes().size()) systemError("{} gave back no results", platform_.run.program);
    const std::span<std::byte> constants = memory.region(Region::Constants);
    ensure(std::equal(constants.begin(), constants.end(), result.data() + (constants.data() - memory.bytes().data())),
           "the generated code wrote to its constants");
    std::ranges::copy(result.span(), memory.bytes().begin());
  }

  bool profile_;
  Platform platform_;
  TemporaryFolder folder_;
};

}  // namespace

std::unique_ptr<Runner> makeEmulatedRunner(const Program& program, const Target& target, const RunOptions& options) {
  return std::make_unique<EmulatedRunner>(program, target, options);
}

}  // namespace ingot
