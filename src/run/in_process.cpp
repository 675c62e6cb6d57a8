#include "run/in_process.h"

#include <algorithm>
#include <chrono>

#include "bundle/weights.h"
#include "codegen/jit.h"
#include "support/error.h"

namespace ingot {
namespace {

/// As floats these bytes are NaN, so a kernel that relies on old memory shows.
constexpr std::byte garbage{0xFF};

/// An aligned region between two guards.
class GuardedRegion {
 public:
  GuardedRegion(int64_t bytes, int64_t alignment) : storage_(bytes + alignment + 2 * guardBytes, guard) {
    void* start = storage_.data() + guardBytes;
    size_t room = bytes + alignment;
    region_ = {static_cast<std::byte*>(std::align(alignment, bytes, start, room)), static_cast<size_t>(bytes)};
  }

  std::span<std::byte> bytes() const { return region_; }

  bool guardsAreIntact() const {
    const auto intact = [](const std::byte* start) {
      return std::count(start, start + guardBytes, guard) == guardBytes;
    };
    return intact(region_.data() - guardBytes) && intact(region_.data() + region_.size());
  }

 private:
  static constexpr int64_t guardBytes = 256;
  static constexpr std::byte guard{0xE3};

  std::vector<std::byte> storage_;
  std::span<std::byte> region_;
};

using Clock = std::chrono::steady_clock;

// The hooks get no context, and run on the thread that called the entry.
thread_local int64_t* layerCosts = nullptr;
thread_local Clock::time_point layerStart;

void beforeLayer(int /*layer*/) { layerStart = Clock::now(); }
void afterLayer(int layer) { layerCosts[layer] += std::chrono::nanoseconds(Clock::now() - layerStart).count(); }

class InProcessRunner final : public Runner {
 public:
  InProcessRunner(const Program& program, const Target& target, const RunOptions& options)
      : Runner(program, target, options),
        checked_(options.checked),
        profiledLayers_(options.profile ? program.layers.size() : 0),
        object_(code(), {{beforeLayerSymbol, reinterpret_cast<void*>(beforeLayer)},
                         {afterLayerSymbol, reinterpret_cast<void*>(afterLayer)}}),
        inference_(entry(CodegenOptions().name)),
        reset_(program.states.empty() ? nullptr : entry(resetSymbol(CodegenOptions().name))),
        constants_(program.sizes.constants, program.sizes.alignment),
        mutables_(program.sizes.mutables, program.sizes.alignment),
        activations_(program.sizes.activations, program.sizes.alignment) {
    auto next = constants_.bytes().begin();
    writeConstants(program, target,
                   [&](std::span<const std::byte> piece) { next = std::ranges::copy(piece, next).out; });
    std::ranges::fill(mutables_.bytes(), garbage);
  }

 private:
  using Entry = int (*)(const std::byte*, std::byte*, std::byte*);

  Entry entry(const std::string& symbol) const { return reinterpret_cast<Entry>(object_.addressOf(symbol)); }

  std::span<std::byte> mutableRegion() override { return mutables_.bytes(); }

  int invoke(bool resetFirst, Measurements& measurements) override {
    measurements.layerCosts.assign(profiledLayers_, 0);
    layerCosts = measurements.layerCosts.data();
    const int status = resetFirst ? call(reset_) : 0;
    return status != 0 ? status : call(inference_);
  }

  int call(Entry function) {
    if (checked_) std::ranges::fill(activations_.bytes(), garbage);
    const int status = function(constants_.bytes().data(), mutables_.bytes().data(), activations_.bytes().data());
    ensure(!checked_ || (constants_.guardsAreIntact() && mutables_.guardsAreIntact() && activations_.guardsAreIntact()),
           "the generated code wrote outside its regions");
    return status;
  }

  bool checked_;
  size_t profiledLayers_;
  LoadedObject object_;
  Entry inference_;
  Entry reset_;
  GuardedRegion constants_;
  GuardedRegion mutables_;
  GuardedRegion activations_;
};

}  // namespace

std::unique_ptr<Runner> makeInProcessRunner(const Program& program, const Target& target, const RunOptions& options) {
  return std::make_unique<InProcessRunner>(program, target, options);
}

}  // namespace ingot
