#include "api/quantizing.h"

#include <cmath>
#include <unordered_set>
#include <utility>

#include "api/announce.h"
#include "api/build.h"
#include "api/calibration.h"
#include "api/info.h"
#include "graph/lengths.h"
#include "graph/walks.h"
#include "quantize/quantize.h"
#include "stream/stream.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

/// Floats depend on the instructions that compute them. With one set for a whole family of machines, they all make the
/// same bundle of the same samples.
TargetOptions calibrationTarget() {
  for (const char* preset : {"x86-64-v3", "aarch64"}) {
    if (runsOnHost(targetOf({.preset = preset}))) return {.preset = preset};
  }
  return {};
}

quantizer::Workshop workshopFor(const CompileOptions& context) {
  CompileOptions options{.target = calibrationTarget(), .optimize = Optimize::Size};
  options.object.customBitcode = context.object.customBitcode;
  const auto compile = [options](Graph graph) -> quantizer::Executable {
    Build build = Build::toRun(options, {.checked = false});
    build.addOptimized(runnableEntry, std::move(graph));
    const std::shared_ptr<Runner> runner = build.makeRunner();
    return {[=](std::span<const Tensor> inputs) { return runner->run(inputs); }, [=] { runner->reset(); }};
  };
  OptimizeOptions optimizing = optimizeOptionsOf(context);
  optimizing.expandBlocks = true;
  optimizing.tieEmbeddings = false;
  return {[optimizing](Graph graph) { return optimize(std::move(graph), optimizing); }, compile,
          [&context](std::string_view stage) { announce(context, stage); }};
}

/// Adds the values that float inputs decide, those of bodies included.
void addFollowersOfFloats(const Graph& graph, std::unordered_set<Value>& followers) {
  const auto follows = [&](Value x) { return followers.contains(x); };
  const auto pass = [&](Value from, Value to) {
    if (follows(from)) followers.insert(to);
  };
  for (const auto& node : graph.nodes) {
    const auto* loop = node->as<op::Loop>();
    if (!loop) {
      for (const Graph* body : bodiesOf(*node)) addFollowersOfFloats(*body, followers);
      const bool isSource = node->as<op::Input>() && isFloat(node->result().dtype());
      if (!isSource && std::ranges::none_of(node->operands, follows)) continue;
      for (const Value result : node->allResults()) followers.insert(result);
      continue;
    }
    const Graph& body = *loop->body;
    for (size_t i = 0; i < node->operands.size(); ++i) pass(node->operands[i], body.inputs[i + 1].value);
    addFollowersOfFloats(body, followers);
    for (int i = 0; i < loop->carried; ++i) pass(body.outputs[i].value, body.inputs[i + 1].value);
    for (int i = 0; const Value result : node->allResults()) {
      if (loop->conditional) pass(body.inputs[1].value, result);
      pass(i < loop->carried ? body.inputs[i + 1].value : body.outputs[i].value, result);
      ++i;
    }
  }
}

/// Rounding would change such a length, and with it the meaning of all that follows.
void refuseLengthsOfFloats(const Graph& graph) {
  std::unordered_set<Value> followers;
  // A loop carries them on to its next trip.
  for (size_t known = SIZE_MAX; std::exchange(known, followers.size()) != followers.size();)
    addFollowersOfFloats(graph, followers);
  forEachNode(graph, [&](const Node& node) {
    if (!node.as<op::Mask>() || !followers.contains(node.operands[1])) return;
    unsupported(
        "the node '{}' has a length that the values of floats decide, so it cannot be calibrated; end the model before "
        "it with --cut-output",
        node.sources.empty() ? "" : node.sources.front());
  });
}

/// The quantiser sees an optimised graph, which has lost the taps that meet nothing but padding.
void requireLongSignal(const Graph& graph, std::span<const StreamedInput> streams) {
  const auto isTime = timeAxesOf(graph, streams);
  for (const auto& node : graph.nodes) {
    const auto check = [&](size_t axis, int64_t before, int64_t after) {
      const int64_t extent = node->operands[0].shape()[axis];
      if (!isTime(node->operands[0], axis) || std::max(before, after) < extent) return;
      usageError("the node '{}' pads {} samples with {}, so to stream it, calibrate on longer signals",
                 node->sources.empty() ? "" : node->sources.front(), extent, std::max(before, after));
    };
    const auto* conv = node->as<op::Conv>();
    const auto* pool = node->as<op::ReduceWindow>();
    const auto* pad = node->as<op::Pad>();
    for (size_t i = 0; conv && i < 2; ++i) check(i + 1, conv->window[i].before, conv->window[i].after);
    for (size_t i = 0; pool && i < pool->window.size(); ++i) check(i, pool->window[i].before, pool->window[i].after);
    for (size_t i = 0; pad && i < pad->before.size(); ++i) check(i, pad->before[i], 0);
  }
}

std::unordered_set<Value> valuesEndingInTime(const Graph& graph, std::span<const StreamedInput> streams) {
  const auto isTime = timeAxesOf(graph, streams);
  std::unordered_set<Value> values;
  for (const auto& node : graph.nodes) {
    for (const Value value : node->allResults()) {
      if (value.rank() > 0 && isTime(value, value.rank() - 1)) values.insert(value);
    }
  }
  return values;
}

quantizer::Samples samplesFor(ImportedModel& model, const QuantizeOptions& options, const CompileOptions& context) {
  refuseLengthsOfFloats(model.graph);
  quantizer::Samples samples(model.graph);
  std::ranges::move(readSamples(options, infoOf(model.graph.inputs, model.outline.inputs), context, samples),
                    std::back_inserter(model.externalFiles));
  const std::string subject = options.samples ? "calibration" : options.calibration.string();
  std::ranges::move(withContext(subject, [&] { return samples.check(); }), std::back_inserter(model.notes));
  return samples;
}

}  // namespace

void checkQuantizeOptions(const ModelOptions& model) {
  for (const ChainedModel& link : model.then) {
    if (link.options.quantize.type != Quantize::None)
      usageError("a chain is quantised as a whole, so ask for that with its first model");
    checkQuantizeOptions(link.options);
  }
  const QuantizeOptions& options = model.quantize;
  const int sources = !options.calibration.empty() + (options.samples != nullptr) + (options.ranges != nullptr);
  if (options.type == Quantize::None) {
    if (sources > 0 || options.weightBits != 8 || options.minSnr || !options.keepFloat.empty())
      usageError("--calibration, --weight-bits, --min-snr and --keep-float need --quantize");
    return;
  }
  if (model.updatable) {
    usageError(
        "--quantize fits each layer's arithmetic to the weights, so its result cannot be --updatable; give a "
        "model that is quantised already");
  }
  if (sources == 0) usageError("--quantize needs typical inputs: give them with --calibration");
  if (sources > 1) usageError("give only one of a calibration file, samples and ranges");
  if (options.weightBits != 8 && options.weightBits != 4)
    usageError("--weight-bits takes 8 or 4, not {}", options.weightBits);
  if (options.minSnr && options.ranges) usageError("--min-snr needs samples to measure on");
  if (options.minSnr && (std::isnan(*options.minSnr) || *options.minSnr < 0 || *options.minSnr > 100))
    usageError("--min-snr takes 0 to 100 dB");
}

QuantizationInfo quantizeModel(ImportedModel& model, const std::filesystem::path& file, const ModelOptions& options,
                               const CompileOptions& context) {
  if (!options.streams.empty()) requireLongSignal(model.graph, options.streams);
  std::optional<quantizer::Samples> samples;
  if (!options.quantize.ranges) samples = samplesFor(model, options.quantize, context);
  const quantizer::Workshop workshop = workshopFor(context);
  quantizer::Request request{options.quantize, options.ports, samples ? &*samples : nullptr, context.bundle.report};
  request.floatStates = !context.bundle.resetEntry;
  announce(context, "optimising the float model");
  const Graph graph = withContext(file.string(), [&] { return workshop.optimize(std::move(model.graph)); });
  if (!options.streams.empty()) request.sequences = valuesEndingInTime(graph, options.streams);
  quantizer::Quantized result =
      withContext(file.string(), [&] { return quantizer::quantize(graph, request, workshop); });
  model.graph = std::move(result.graph);
  copyVaryingAxes(graph, model.graph);
  std::ranges::move(result.notes, std::back_inserter(model.notes));
  return std::move(result.info);
}

std::vector<TensorRange> measureRanges(const ModelSource& model, const CompileOptions& options) try {
  const QuantizeOptions& quantize = options.model.quantize;
  if (quantize.calibration.empty() == !quantize.samples) usageError("give either a calibration file or samples");
  ImportedModel imported = importWith(model, options.model);
  quantizer::Samples samples = samplesFor(imported, quantize, options);
  samples.fitAll();
  const quantizer::Workshop workshop = workshopFor(options);
  return withContext(model.path().string(), [&] {
    return quantizer::measureRanges(workshop.optimize(std::move(imported.graph)), samples, workshop);
  });
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
