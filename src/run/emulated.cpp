#include "run/emulated.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "run/cycle_plugin.h"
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
/// For those of the driver, which a bundle's bound leaves out.
constexpr int64_t stackOfHooks = 64;

std::string regionsMacroOf(const Regions& regions) {
  ensure(regions.spaces.size() <= MostRegions, "a job has room for every region");
  std::string text = "#define EACH_REGION(f) f(0)";
  for (size_t i = 1; i < regions.spaces.size(); ++i) text += fmt::format(", f({})", i);
  return text + '\n';
}

class EmulatedRunner final : public Runner {
 public:
  EmulatedRunner(ObjectCode object, const Program& program, const Target& target, const RunOptions& options)
      : Runner(std::move(object), program, target, options, sizeof(Job)),
        profile_(options.profile),
        board_(options.board),
        platform_(platformFor(target, options.profile)) {
    if (!platform_.hasLibm && !code().libmFunctions.empty()) {
      unsupported("the model calls {}, and {} has no C library to run it with", code().libmFunctions[0],
                  platform_.link.program);
    }
    for (const auto& [name, text] : driverFiles) folder_.write(name, text);
    folder_.write("image_file.h", fmt::format("#define IMAGE_FILE {:?}\n", (folder_.path() / imageFile).string()));
    folder_.write("regions.h", regionsMacroOf(program.regions));
    folder_.write("model.o", code().file.text());
    runTool(folder_.locate(platform_.link));
  }

 private:
  int invoke(bool resetFirst, Measurements& measurements) override {
    const std::span<std::byte> image = memory().bytes();
    if (image.size() > INT32_MAX) unsupported("the model is too large to run on an emulator");
    Job job{.imageBytes = static_cast<uint32_t>(image.size()), .resetFirst = resetFirst};
    job.rowPorts = rowPorts().block().data() - image.data();
    for (const std::span<std::byte> region : memory().regions()) {
      job.regions[job.regionCount++] = region.data() - image.data();
    }
    const std::span<std::byte> tallies = std::as_writable_bytes(std::span(measurements.calls));
    std::memcpy(image.data(), &job, sizeof job);
    std::ranges::copy(tallies, image.data() + sizeof job);

    emulate(measurements);

    std::memcpy(&job, image.data(), sizeof job);
    std::ranges::copy(image.subspan(sizeof job, tallies.size()), tallies.begin());
    for (Tally& call : measurements.calls) {
      call.cost = std::llround(static_cast<double>(call.cost) * int{CalibrationInstructions} / job.calibrationTicks);
    }
    if (!profile_ && code().stackIsKnown) {
      measurements.stackBytes = job.stackBytes;
      ensure(job.stackBytes <= code().stackBytes + (code().hooks.empty() ? 0 : stackOfHooks),
             "the generated code took more stack than its bound");
    }
    return job.status;
  }

  void writeImage() const { folder_.write(imageFile, asText(memory().bytes())); }

  void emulate(Measurements& measurements) const {
    if (!board_ || !runWithCycles(measurements)) {
      writeImage();
      runTool(folder_.locate(platform_.run));
    }

    const SharedBytes result = mapFile(folder_.path() / imageFile);
    if (result.size() != memory().bytes().size()) systemError("{} gave back no results", platform_.run.program);
    const std::span<std::byte> constants = memory().region(Region::Constants);
    ensure(std::equal(constants.begin(), constants.end(), result.data() + (constants.data() - memory().bytes().data())),
           "the generated code wrote to its constants");
    std::ranges::copy(result.span(), memory().bytes().begin());
  }

  /// Not every build of QEMU takes plugins, and instructions can be counted without.
  bool runWithCycles(Measurements& measurements) const try {
    const std::span<std::byte> constants = memory().region(Region::Constants);
    const cycles::Request request{.board = *board_,
                                  .constantsOffset = static_cast<uint32_t>(constants.data() - memory().bytes().data()),
                                  .constantsBytes = static_cast<uint32_t>(constants.size()),
                                  .calls = static_cast<uint32_t>(measurements.calls.size())};
    writeImage();
    measurements.cycles = runWithCyclePlugin(platform_.run, request, folder_);
    return true;
  } catch (const Error& error) {
    measurements.whyNoCycles = error.what();
    return false;
  }

  bool profile_;
  std::optional<cycles::Board> board_;
  Platform platform_;
  TemporaryFolder folder_;
};

}  // namespace

std::unique_ptr<Runner> makeEmulatedRunner(ObjectCode code, const Program& program, const Target& target,
                                           const RunOptions& options) {
  return std::make_unique<EmulatedRunner>(std::move(code), program, target, options);
}

}  // namespace ingot
