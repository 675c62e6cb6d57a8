#include <algorithm>
#include <chrono>
#include <set>

#include "api/announce.h"
#include "api/array_tensors.h"
#include "api/build.h"
#include "api/chip.h"
#include "api/info.h"
#include "api/true_lengths.h"
#include "ingot/run.h"
#include "run/runner.h"
#include "schedule/calls.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

std::vector<LayerProfile> describeLayers(const Program& program) {
  std::vector<std::set<int>> weights(program.layers.size());
  forEachCall(program.inference, [&](const Call& call) {
    for (const View& input : call.inputs) {
      if (program.isConstant(input.buffer)) weights[call.layer].insert(input.buffer);
    }
  });
  std::vector<LayerProfile> layers;
  for (const Layer& layer : program.layers) {
    int64_t weightBytes = 0;
    for (const int buffer : weights[layers.size()]) weightBytes += program.buffers[buffer].bytes;
    layers.push_back({.sources = layer.sources,
                      .kernel = layer.description,
                      .result = toString(layer.result),
                      .macs = layer.macs,
                      .weightBytes = weightBytes,
                      .resultBytes = layer.result.bytes(),
                      .id = static_cast<int>(layers.size())});
  }
  return layers;
}

void keepOnlyInference(const Program& program, std::vector<LayerProfile>& layers) {
  std::set<int> called;
  forEachCall(program.inference, [&](const Call& call) { called.insert(call.layer); });
  std::erase_if(layers, [&](const LayerProfile& layer) { return !called.contains(layer.id); });
}

/// Of the last inference.
std::vector<int64_t> layerCosts(const Program& program, const Runner& runner) {
  std::vector<int64_t> costs(program.layers.size());
  auto tally = runner.measurements().calls.begin();
  forEachCall(program.inference, [&](const Call& call) { costs[call.layer] += tally++->cost; });
  return costs;
}

/// How often the last inference computed each layer: a loop repeats it, and a branch may leave it out.
std::vector<int64_t> layerRuns(const Program& program, const Runner& runner) {
  std::vector<int64_t> runs(program.layers.size());
  auto tally = runner.measurements().calls.begin();
  forEachCall(program.inference, [&](const Call& call) {
    runs[call.layer] = std::max(runs[call.layer], tally++->runs / (call.pace ? call.pace->runs : 1));
  });
  return runs;
}

std::vector<int64_t> medianTimes(const Program& program, Runner& runner, std::span<const Tensor> inputs) {
  constexpr int fewestRuns = 5;
  constexpr int mostRuns = 1000;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  std::vector<std::vector<int64_t>> samples(program.layers.size());
  for (int run = 0; run < fewestRuns || (run < mostRuns && std::chrono::steady_clock::now() < deadline); ++run) {
    // So many runs would overfill a cache, or count a position beyond its table.
    runner.reset();
    runner.run(inputs);
    for (size_t i = 0; const int64_t cost : layerCosts(program, runner)) samples[i++].push_back(cost);
  }
  std::vector<int64_t> medians;
  for (std::vector<int64_t>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

}  // namespace

Profile profile(const ModelSource& model, const CompileOptions& options, const std::vector<Array>& inputs) {
  return profile(ParsedModel(model, options.model, options), options, inputs);
}

Profile profile(ParsedModel model, const CompileOptions& options, const std::vector<Array>& inputs) {
  return profile(std::move(model), options, inputs, Chip());
}

Profile profile(ParsedModel model, const CompileOptions& options, const std::vector<Array>& inputs,
                const Chip& chip) try {
  const std::optional<cycles::Board> board = boardOf(targetOf(options.target), chip);
  Build build = Build::toRun(options, {.checked = false, .profile = true, .board = board});
  const std::vector<Array> seeded = inputs.empty() ? seededInputs(model.info(), 0) : std::vector<Array>{};
  const std::vector<Tensor> tensors =
      withLargestShapes(infoOf(Build::graphOf(model).inputs), asTensors(inputs.empty() ? seeded : inputs));
  build.add(runnableEntry, std::move(model));
  const auto runner = build.makeRunner();
  announce(options, "measuring");
  withContext(seeded.empty() ? "" : "on seeded inputs", [&] { runner->run(tensors); });

  const Program& program = build.bundle().entries.front().program;
  const bool timed = runsOnHost(build.bundle().target);
  const std::vector<int64_t> costs = timed ? medianTimes(program, *runner, tensors) : layerCosts(program, *runner);
  const std::vector<int64_t> runs = layerRuns(program, *runner);
  Profile result{timed ? Profile::Unit::Nanoseconds : Profile::Unit::Instructions, describeLayers(program)};
  for (size_t i = 0; i < costs.size(); ++i) {
    result.layers[i].cost = costs[i];
    result.layers[i].macs *= runs[i];
  }
  const Measurements& measured = runner->measurements();
  if (board && measured.whyNoCycles.empty()) {
    auto taken = measured.cycles.begin();
    forEachCall(program.inference, [&](const Call& call) { result.layers[call.layer].modelledCycles += *taken++; });
    result.chip = chipOf(*board, chip.megahertz);
    result.cyclesNote = describeBoard(*board);
  } else if (board) {
    if (chip != Chip()) systemError("cannot model cycles: {}", measured.whyNoCycles);
    result.cyclesNote = "There are no modelled cycles: " + measured.whyNoCycles;
  } else if (!timed) {
    result.cyclesNote = fmt::format("Instructions are not cycles, and {}.", whyNotModelled(build.bundle().target));
  }
  keepOnlyInference(program, result.layers);
  return result;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
