#include <algorithm>
#include <chrono>
#include <set>

#include "api/announce.h"
#include "api/entries.h"
#include "ingot/run.h"
#include "run/runner.h"
#include "schedule/calls.h"
#include "support/guard.h"

namespace ingot {
namespace {

std::vector<LayerProfile> describeLayers(const Program& program) {
  std::vector<std::set<int>> weights(program.layers.size());
  forEachCall(program.inference, [&](const Call& call) {
    for (const View& input : call.inputs) {
      if (program.buffers[input.buffer].region == Region::Constants) weights[call.layer].insert(input.buffer);
    }
  });
  std::vector<LayerProfile> layers;
  for (const Layer& layer : program.layers) {
    int64_t weightBytes = 0;
    for (const int buffer : weights[layers.size()]) weightBytes += program.buffers[buffer].bytes;
    layers.push_back(
        {layer.sources, layer.description, toString(layer.result), layer.macs, weightBytes, layer.result.bytes()});
  }
  return layers;
}

std::vector<int64_t> medianTimes(Runner& runner, std::span<const Tensor> inputs) {
  constexpr int fewestRuns = 5;
  constexpr int mostRuns = 1000;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  std::vector<std::vector<int64_t>> samples(runner.measurements().layerCosts.size());
  for (int run = 0; run < fewestRuns || (run < mostRuns && std::chrono::steady_clock::now() < deadline); ++run) {
    runner.run(inputs);
    for (size_t i = 0; i < samples.size(); ++i) samples[i].push_back(runner.measurements().layerCosts[i]);
  }
  std::vector<int64_t> medians;
  for (std::vector<int64_t>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

}  // namespace

Profile profile(const ModelSource& model, const CompileOptions& options, const std::vector<Array>& inputs) try {
  const ScheduledModel scheduled = scheduleModel(model, options);
  const std::vector<Array> seeded = inputs.empty() ? seededInputs(scheduled.info, 0) : std::vector<Array>{};
  const std::vector<Tensor> tensors = asTensors(inputs.empty() ? seeded : inputs);
  announce(options, "generating code");
  const auto runner = makeRunner(scheduled.program, scheduled.target,
                                 {.checked = false, .profile = true, .customBitcode = options.object.customBitcode});
  announce(options, "measuring");
  runner->run(tensors);

  const bool timed = runsOnHost(scheduled.target);
  const std::vector<int64_t> costs = timed ? medianTimes(*runner, tensors) : runner->measurements().layerCosts;
  Profile result{timed ? Profile::Unit::Nanoseconds : Profile::Unit::Instructions, describeLayers(scheduled.program)};
  for (size_t i = 0; i < costs.size(); ++i) result.layers[i].cost = costs[i];
  return result;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
