#include "quantize/calibrate/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "graph/valid_part.h"
#include "graph/walks.h"
#include "quantize/floats.h"
#include "quantize/layers.h"
#include "quantize/masks.h"
#include "support/error.h"

namespace ingot::quantizer {
namespace {

constexpr int64_t mostRuns = 32;
constexpr float infinity = std::numeric_limits<float>::infinity();

std::pair<const Node*, int64_t> filterKeyOf(const Node& product) {
  return {product.operands[1].node, groupsOf(product)};
}

void forEachRealValue(const Graph& graph, const std::function<void(Value, TensorRange)>& visit) {
  std::unordered_set<Value> seen;
  forEachOpenNode(graph, [&](const Graph& owner, const Node& node) {
    for (const Value value : node.allResults()) {
      if (!isReal(value) || value.constant() || !seen.insert(value).second) continue;
      std::string name = tensorNameOf(owner, value);
      if (name.empty()) name = fmt::format("{}#{}", layerNameOf(owner, node), seen.size());
      visit(value, {std::move(name), node.sources});
    }
  });
}

/// Allows for samples that were stored as float16.
bool liesOnLattice(std::span<const float> values, double step) {
  return std::ranges::all_of(values, [&](float value) {
    const double steps = std::abs(value / step);
    return std::isnan(value) || (steps < 256 && std::abs(steps - std::rint(steps)) <= steps * 0x1p-10);
  });
}

void observe(Extremes& extremes, std::span<const float> values, int64_t run) {
  const int64_t channels = extremes.channels;
  std::vector<float> lows(channels, infinity);
  std::vector<float> highs(channels, -infinity);
  for (size_t first = 0; first < values.size(); first += channels) {
    for (int64_t c = 0; c < channels; ++c) {
      lows[c] = std::min(lows[c], values[first + c]);
      highs[c] = std::max(highs[c], values[first + c]);
    }
  }
  for (int64_t c = 0, runs = extremes.runs(); c < channels; ++c) {
    extremes.lows[c * runs + run] = std::min(extremes.lows[c * runs + run], lows[c]);
    extremes.highs[c * runs + run] = std::max(extremes.highs[c * runs + run], highs[c]);
  }
  for (const float value : values) {
    const double magnitude = std::abs(value);
    if (magnitude > std::floor(magnitude)) extremes.isWhole = false;
    if (magnitude < leastMask / 2) extremes.largestOrdinary = std::max(extremes.largestOrdinary, magnitude);
    if (magnitude >= leastMask / 2) extremes.smallestHuge = std::min(extremes.smallestHuge, magnitude);
  }
  const auto present = std::ranges::count_if(values, [](float value) { return !std::isnan(value); });
  extremes.valuesPerRun += static_cast<double>(present) / static_cast<double>(extremes.lows.size());
  extremes.isSequence |= present > 0 && lows.back() > highs.back();
  std::erase_if(extremes.lattices, [&](double step) { return !liesOnLattice(values, step); });
}

/// Where no sample has reached there is only 0.
void fillGaps(Extremes& extremes) {
  if (extremes.isSequence) extremes.joinChannels();
  for (size_t i = 0; i < extremes.lows.size(); ++i) {
    if (extremes.lows[i] > extremes.highs[i]) extremes.lows[i] = extremes.highs[i] = 0;
  }
}

void refuseNan(std::span<const float> values, const std::string& name) {
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); }))
    invalid("the float model computes NaN in the tensor '{}'", name);
}

/// An infinity or a mask says nothing of a range. When the model is quantised, a mask saturates.
class MaskFilter {
 public:
  explicit MaskFilter(const Graph& graph)
      : scores_(scoresOf(graph)),
        ofMaxima_(candidatesOf(graph, Combiner::Max)),
        ofMinima_(candidatesOf(graph, Combiner::Min)),
        ofExtremes_(operandsOfExtremes(graph)) {}

  /// Returns whether there were infinities that are no masks.
  bool apply(Value tensor, std::vector<float>& values) const {
    const bool areScores = scores_.contains(tensor);
    const bool onlyHighsCount = ofMaxima_.contains(tensor);
    const bool onlyLowsCount = ofMinima_.contains(tensor);
    bool hasInfinities = false;
    for (float& value : values) {
      if (areScores && value < -leastMask / 2) value = -softMask;
      if ((onlyHighsCount && value <= -leastMask / 2) || (onlyLowsCount && value >= leastMask / 2)) value = 0;
      if (!std::isinf(value)) continue;
      hasInfinities = true;
      value = 0;
    }
    return hasInfinities && !ofExtremes_.contains(tensor);
  }

 private:
  std::unordered_set<Value> scores_;
  std::unordered_set<Value> ofMaxima_;
  std::unordered_set<Value> ofMinima_;
  std::unordered_set<Value> ofExtremes_;
};

}  // namespace

double Extremes::low() const { return std::ranges::min(lows); }
double Extremes::high() const { return std::ranges::max(highs); }

bool Extremes::hasFillers() const {
  constexpr double leastGap = 64;
  return hasInfinities ||
         (largestOrdinary > 0 && std::isfinite(smallestHuge) && smallestHuge > largestOrdinary * leastGap);
}

bool Extremes::hugeChannelsAreQuantities() const {
  for (int64_t c = 0; c < channels; ++c) {
    const double least = std::ranges::min(std::span(lows).subspan(c * runs(), runs()));
    const double most = std::ranges::max(std::span(highs).subspan(c * runs(), runs()));
    if (std::max(-least, most) < leastMask / 2) continue;
    if (least == most || std::max(least, -most) < leastMask / 2) return false;
  }
  return true;
}

void Extremes::joinChannels() {
  const int64_t count = runs();
  for (size_t i = count; i < lows.size(); ++i) {
    lows[i % count] = std::min(lows[i % count], lows[i]);
    highs[i % count] = std::max(highs[i % count], highs[i]);
  }
  lows.resize(count);
  highs.resize(count);
  channels = 1;
  isSequence = true;
}

bool Statistics::areAlikeInSize(Value a, Value b) const {
  constexpr double mostRatio = 6;
  const auto magnitude = [&](Value x) { return std::max(-extremes.at(x).low(), extremes.at(x).high()); };
  const auto [smaller, larger] = std::minmax({magnitude(a), magnitude(b)});
  return smaller == 0 || larger <= smaller * mostRatio;
}

const Moments* Statistics::momentsOf(const Node& product) const {
  const auto found = moments.find(filterKeyOf(product));
  return found == moments.end() ? nullptr : &found->second;
}

std::vector<Value> realValuesOf(const Graph& graph) {
  std::vector<Value> values;
  forEachRealValue(graph, [&](Value value, const TensorRange&) { values.push_back(value); });
  return values;
}

Statistics gatherStatistics(const Graph& graph, const Executable& probe, const Samples& samples,
                            const Workshop& workshop) {
  const int64_t count = samples.fittedCount();
  const int64_t runs = std::min(count, mostRuns);
  Statistics statistics;
  std::vector<std::pair<Value, std::string>> probed;
  forEachRealValue(graph, [&](Value value, const TensorRange& range) {
    const int64_t channels = channelsOf(value);
    statistics.extremes[value] = {channels,
                                  std::vector(channels * runs, infinity),
                                  std::vector(channels * runs, -infinity),
                                  0,
                                  {1, 1.0 / 128, 1.0 / 255, 1.0 / 256}};
    statistics.extremes[value].isWhole = true;
    probed.emplace_back(value, range.name);
  });
  const MaskFilter masks(graph);
  std::unordered_map<Value, std::vector<const Node*>> products;
  for (const Node* layer : layersOf(graph)) {
    if (hasWeights(*layer)) products[layer->operands[0]].push_back(layer);
  }
  bool lengthsVary = std::ranges::any_of(graph.inputs, [](const Port& input) { return !input.varying.empty(); });
  forEachNode(graph,
              [&](const Node& node) { lengthsVary = lengthsVary || node.as<op::Mask>() || node.as<op::Append>(); });

  samples.forEach(Samples::Part::Fitted, [&](const Samples::Step& step) {
    workshop.announce(fmt::format("calibrating: sample {} of {}", *step.position + 1, count));
    const Tensors results = runStep(probe, step, step.inputs);
    auto result = results.begin() + std::ssize(graph.outputs);
    for (const auto& [value, name] : probed) {
      std::vector<float> values = floatsOf(*result++);
      if (!lengthsVary) refuseNan(values, name);
      statistics.extremes.at(value).hasInfinities |= masks.apply(value, values);
      observe(statistics.extremes.at(value), values, *step.position * runs / count);
      for (const Node* product : products[value])
        statistics.moments.try_emplace(filterKeyOf(*product), *product).first->second.add(*product, values, count);
    }
    for (size_t i = 0; lengthsVary && i < graph.outputs.size(); ++i)
      refuseNan(floatsOf(validPart(results[i], graph.outputs, i, results)), graph.outputs[i].name);
  });
  for (auto& [value, extremes] : statistics.extremes) fillGaps(extremes);
  std::unordered_map<Value, Value> firstInputs;
  for (const Node* layer : layersOf(graph)) {
    if (!hasWeights(*layer)) continue;
    const Value first = firstInputs.try_emplace(layer->operands[1], layer->operands[0]).first->second;
    if (!statistics.areAlikeInSize(first, layer->operands[0])) statistics.moments.erase(filterKeyOf(*layer));
  }
  std::erase_if(statistics.moments, [](const auto& entry) { return entry.second.patches() == 0; });
  return statistics;
}

Statistics statisticsOfRanges(const Graph& graph, const std::function<bool(TensorRange&)>& ranges) {
  Statistics statistics;
  std::vector<std::string> missing;
  const MaskFilter masks(graph);
  forEachRealValue(graph, [&](Value value, TensorRange range) {
    if (!ranges(range)) {
      if (roleOf(*value.node) != Role::Move) missing.push_back(range.name);
      range.low = range.high = 0;
      for (const Value operand : value.node->operands) {
        if (!isReal(operand) || (!operand.constant() && !statistics.extremes.contains(operand))) continue;
        const Extremes* known = operand.constant() ? nullptr : &statistics.extremes.at(operand);
        range.low = std::min(range.low, known ? known->low() : std::ranges::min(operand.constant()->reals()));
        range.high = std::max(range.high, known ? known->high() : std::ranges::max(operand.constant()->reals()));
      }
    }
    if (!(range.low <= range.high))
      invalid("the tensor '{}' has the range {} to {}", range.name, range.low, range.high);
    std::vector ends{static_cast<float>(range.low), static_cast<float>(range.high)};
    masks.apply(value, ends);
    std::ranges::sort(ends);
    statistics.extremes[value] = {1, {ends[0]}, {ends[1]}};
  });
  if (constexpr size_t mostListed = 5; !missing.empty()) {
    invalid("there is no range for '{}'{}",
            fmt::join(std::span(missing).first(std::min(missing.size(), mostListed)), "', '"),
            missing.size() > mostListed ? fmt::format(" and {} more tensors", missing.size() - mostListed) : "");
  }
  return statistics;
}

std::vector<TensorRange> rangesOf(const Graph& graph, const Statistics& statistics) {
  std::vector<TensorRange> ranges;
  forEachRealValue(graph, [&](Value value, TensorRange range) {
    range.low = statistics.extremes.at(value).low();
    range.high = statistics.extremes.at(value).high();
    ranges.push_back(std::move(range));
  });
  return ranges;
}

}  // namespace ingot::quantizer
