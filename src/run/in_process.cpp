#include "run/in_process.h"

#include <chrono>

#include "codegen/jit.h"

namespace ingot {
namespace {

using Clock = std::chrono::steady_clock;

// The hooks get no context, and run on the thread that called the entry.
thread_local int64_t* layerCosts = nullptr;
thread_local Clock::time_point layerStart;

void beforeLayer(int /*layer*/) { layerStart = Clock::now(); }
void afterLayer(int layer) { layerCosts[layer] += std::chrono::nanoseconds(Clock::now() - layerStart).count(); }

class InProcessRunner final : public Runner {
 public:
  InProcessRunner(const Program& program, const Target& target, const RunOptions& options)
      : Runner(program, target, options, /*headerBytes=*/0),
        object_(code(), {{beforeLayerSymbol, reinterpret_cast<void*>(beforeLayer)},
                         {afterLayerSymbol, reinterpret_cast<void*>(afterLayer)}}),
        inference_(entry(CodegenOptions().name)),
        reset_(program.states.empty() ? nullptr : entry(resetSymbol(CodegenOptions().name))) {}

 private:
  using Entry = int (*)(const std::byte*, std::byte*, std::byte*);

  Entry entry(const std::string& symbol) const { return reinterpret_cast<Entry>(object_.addressOf(symbol)); }

  int invoke(MemoryImage& memory, bool resetFirst, Measurements& measurements) override {
    const auto call = [&](Entry function) {
      return function(memory.region(Region::Constants).data(), memory.region(Region::Mutable).data(),
                      memory.region(Region::Activations).data());
    };
    layerCosts = measurements.layerCosts.data();
    const int status = resetFirst ? call(reset_) : 0;
    return status != 0 ? status : call(inference_);
  }

  LoadedObject object_;
  Entry inference_;
  Entry reset_;
};

}  // namespace

std::unique_ptr<Runner> makeInProcessRunner(const Program& program, const Target& target, const RunOptions& options) {
  return std::make_unique<InProcessRunner>(program, target, options);
}

}  // namespace ingot
