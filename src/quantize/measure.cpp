#include "quantize/measure.h"

#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "graph/valid_part.h"
#include "quantize/floats.h"
#include "quantize/masks.h"

namespace ingot::quantizer {
namespace {

/// The energies of a signal and of its error.
struct Energies {
  double signal = 0;
  double noise = 0;

  /// Leaves out what is infinite in the float model, or masked.
  void add(std::span<const float> exact, std::span<const float> actual, double least = -INFINITY) {
    for (size_t i = 0; i < exact.size(); ++i) {
      if (!std::isfinite(exact[i]) || exact[i] < least) continue;
      const double error = std::isfinite(actual[i]) ? double{actual[i]} - exact[i] : exact[i];
      signal += double{exact[i]} * exact[i];
      noise += error * error;
    }
  }
  double ratio() const { return noise == 0 ? 1e-20 : std::clamp(noise / signal, 1e-20, 1e20); }
  double decibels() const { return -10 * std::log10(ratio()); }
};

/// Whether the last axis holds the scores of classes.
bool classifies(Value output) {
  if (output.rank() == 0 || output.shape().back() < 2) return false;
  Value source = output;
  while (source.node->as<op::Reshape>()) source = source.node->operands[0];
  if (const auto* softmax = source.node->as<op::Softmax>())
    return source.shape()[softmax->axis] == output.shape().back();
  return output.rank() <= 2 && isProduct(*source.node);
}

struct Matches {
  int64_t equal = 0;
  int64_t all = 0;

  void addBestClasses(std::span<const float> exact, std::span<const float> actual, size_t classes) {
    for (size_t first = 0; first < exact.size(); first += classes, ++all) {
      const auto best = [&](std::span<const float> scores) {
        return std::ranges::max_element(scores.subspan(first, classes)) - scores.subspan(first).begin();
      };
      equal += best(exact) == best(actual);
    }
  }
  void addElements(const Tensor& exact, const Tensor& actual) {
    for (int64_t i = 0; i < exact.elements(); ++i, ++all) equal += exact.at(i) == actual.at(i);
  }
};

/// With the graph's outputs, which come first, cut to their lengths.
Tensors withValidOutputs(const Graph& graph, Tensors results) {
  for (size_t i = 0; i < graph.outputs.size(); ++i) results[i] = validPart(results[i], graph.outputs, i, results);
  return results;
}

}  // namespace

void Judge::compare(const Graph& quantized, const Comparison& comparison) const {
  const Executable executable = workshop_.compile(quantized);
  samples_.forEach(Samples::Part::HeldOut, [&](const Samples::Step& step) {
    Tensors inputs = step.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].dtype() != quantized.inputs[i].value.dtype())
        inputs[i] = Encoding::of(quantized.inputs[i]).encode(inputs[i]);
    }
    const Tensors exact = runStep(probe_, step, step.inputs);
    const Tensors actual = runStep(executable, step, inputs);
    if (!step.position) return;
    workshop_.announce(fmt::format("measuring the error: sample {} of {}", *step.position + 1,
                                   samples_.countOf(Samples::Part::HeldOut)));
    comparison(withValidOutputs(graph_, exact), withValidOutputs(graph_, actual));
  });
}

std::vector<QuantizationInfo::Output> Judge::measureOutputs(const Graph& quantized) const {
  const std::vector<Port>& ports = graph_.outputs;
  const auto holdsReals = [&](size_t i) { return isFloat(ports[i].value.dtype()) || ports[i].quantization; };
  std::vector<Energies> energies(ports.size());
  std::vector<Matches> matches(ports.size());
  compare(quantized, [&](const Tensors& exact, const Tensors& actual) {
    for (size_t i = 0; i < ports.size(); ++i) {
      if (!holdsReals(i)) {
        matches[i].addElements(exact[i], actual[i]);
        continue;
      }
      const std::vector<float> wanted = Encoding::of(ports[i]).decode(exact[i]);
      const std::vector<float> got = Encoding::of(quantized.outputs[i]).decode(actual[i]);
      energies[i].add(wanted, got);
      if (classifies(ports[i].value)) matches[i].addBestClasses(wanted, got, exact[i].shape().back());
    }
  });
  std::vector<QuantizationInfo::Output> outputs;
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto hasThisLength = [&](const Port& port) {
      return std::ranges::count(port.varying, ports[i].name, &VaryingAxis::length) > 0;
    };
    if (std::ranges::any_of(ports, hasThisLength)) continue;
    QuantizationInfo::Output& output = outputs.emplace_back(QuantizationInfo::Output{ports[i].name});
    if (holdsReals(i)) output.snr = energies[i].decibels();
    if (matches[i].all > 0)
      output.agreement = static_cast<double>(matches[i].equal) / static_cast<double>(matches[i].all);
  }
  return outputs;
}

void Judge::measureLayers(const Converted& converted, std::span<QuantizationInfo::Layer> layers) const {
  struct Watched {
    QuantizationInfo::Layer& layer;
    const Encoding& encoding;
    size_t probed;
    double least;
    Energies energies;
    Matches within;
  };
  std::unordered_map<Value, size_t> positions;
  for (const Value value : realValuesOf(graph_)) positions.emplace(value, graph_.outputs.size() + positions.size());
  const std::unordered_set<Value> scores = scoresOf(graph_);
  std::vector<Watched> watched;
  std::vector<Value> values;
  for (auto layer = layers.begin(); const Node* node : layersOf(graph_)) {
    QuantizationInfo::Layer& info = *layer++;
    if (node->results.empty() || !positions.contains(node->result())) continue;
    const Encoded& result = converted.values.at(node->result());
    watched.push_back({info, result.encoding, positions.at(node->result()),
                       scores.contains(node->result()) ? -leastMask / 2 : -INFINITY});
    values.push_back(result.value);
  }

  compare(workshop_.optimize(withOutputs(converted.graph, values)), [&](const Tensors& exact, const Tensors& actual) {
    for (auto stored = actual.begin() + std::ssize(graph_.outputs); Watched& one : watched) {
      const std::vector<float> wanted = floatsOf(exact[one.probed]);
      one.energies.add(wanted, one.encoding.decode(*stored++), one.least);
      if (!one.encoding.isInteger()) continue;
      const double low = one.encoding.lowest() - 0.5;
      const double high = one.encoding.highest() + 0.5;
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (std::isnan(wanted[i])) continue;
        ++one.within.all;
        const double steps = one.encoding.stepsOf(wanted[i], i);
        one.within.equal += (steps >= low && steps <= high) || wanted[i] < one.least;
      }
    }
  });
  for (const Watched& one : watched) {
    one.layer.snr = one.energies.decibels();
    if (one.within.all > 0)
      one.layer.clipped = static_cast<double>(one.within.all - one.within.equal) / static_cast<double>(one.within.all);
  }
}

std::vector<double> Judge::blame(Graph trial, const Plan& plan) const {
  const std::vector<const Node*> layers = layersOf(graph_);
  const Executable executable = workshop_.compile(workshop_.optimize(std::move(trial)));
  // Each sample is run once for each layer.
  constexpr double budgetOfMacs = 4e10;
  const double macs = static_cast<double>(countMacs(graph_) + 1) * static_cast<double>(layers.size());
  const auto count = static_cast<int64_t>(std::clamp(budgetOfMacs / macs, 2.0, graph_.states.empty() ? 64.0 : 256.0));
  const auto runWith = [&](int64_t layer) {
    std::vector<Tensors> outputs;
    const auto run = [&](const Samples::Step& step) {
      Tensors inputs = step.inputs;
      inputs.push_back(Tensor::filled({}, Scalar::ofInteger(DType::I32, layer)));
      outputs.push_back(withValidOutputs(graph_, runStep(executable, step, inputs)));
    };
    samples_.forEach(Samples::Part::Fitted, run, count);
    return outputs;
  };

  const std::vector<Tensors> exact = runWith(-1);
  std::vector<double> shares(layers.size());
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    if (!plan.reads.contains(layers[layer])) continue;
    workshop_.announce(fmt::format("finding what causes the error: layer {} of {}", layer + 1, layers.size()));
    const std::vector<Tensors> actual = runWith(static_cast<int64_t>(layer));
    for (size_t output = 0; output < graph_.outputs.size(); ++output) {
      Energies energies;
      for (size_t i = 0; i < exact.size(); ++i) energies.add(floatsOf(exact[i][output]), floatsOf(actual[i][output]));
      shares[layer] += energies.ratio();
    }
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

}  // namespace ingot::quantizer
