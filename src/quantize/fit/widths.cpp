#include "quantize/fit/widths.h"

#include <cmath>

#include "quantize/fit/rounding.h"

namespace ingot::quantizer {
namespace {

std::vector<double> magnitudesOf(const Extremes& extremes) {
  std::vector<double> magnitudes(extremes.channels);
  for (size_t i = 0; i < extremes.lows.size(); ++i) {
    double& magnitude = magnitudes[i / extremes.runs()];
    magnitude = std::max<double>({magnitude, -extremes.lows[i], extremes.highs[i]});
  }
  return magnitudes;
}

/// Whether one scale of that magnitude would give the product's result far more noise than a scale for each channel.
bool needsOwnScales(const Node& product, const Extremes& input, double magnitude) {
  const std::vector<double> magnitudes = magnitudesOf(input);
  double shared = 0;
  double own = 0;
  for (size_t c = 0; const double weight : weightsOfChannels(product)) {
    shared += weight * magnitude * magnitude;
    own += weight * std::pow(magnitudes[c++ % magnitudes.size()], 2);
  }
  return shared > 100 * own;
}

/// The median of the magnitudes of the channels that are not always 0.
double typicalChannelOf(const Extremes& extremes) {
  std::vector<double> magnitudes = magnitudesOf(extremes);
  std::erase(magnitudes, 0.0);
  std::ranges::sort(magnitudes);
  return magnitudes.empty() ? INFINITY : magnitudes[magnitudes.size() / 2];
}

}  // namespace

Widths::Widths(const Graph& graph, const Statistics& statistics, const PortTypes& ports, Families& families, Plan& plan,
               std::vector<Demand>& demands)
    : families_(families) {
  for (Families::Slot slot = 0; slot < families.slots(); ++slot)
    addValue(families.valueOf(slot), graph, statistics.extremes.at(families.valueOf(slot)), plan);
  for (const State& state : graph.states) {
    if (ports.floatStates && families.has(state.current)) factsOf(state.current).isFloatState = true;
  }
  const auto isWhole = [&](Value x) { return statistics.extremes.at(x).isWhole; };
  for (const Node* layer : layersOf(graph)) {
    for (const Value value : codesReadBy(*layer, isWhole)) factsOf(value).holdsCodes = true;
  }
  for (const Demand& demand : demands) {
    addDemand(demand);
    // Where moves mix the channels, as into a cache of another layout, a copy can have its own scales.
    const Families::Slot slot = families.storedSlot(demand.value);
    if (!demand.product || families.setOf(slot, 0) != families.setOf(slot, channelsOf(demand.value) - 1)) continue;
    Facts& facts = factsOf(demand.value);
    facts.wantsWide |= needsOwnScales(*demand.product, statistics.extremes.at(demand.value), facts.magnitude);
  }

  const auto addPortDemand = [&](Value value, std::optional<Encoding>& answer, DType dtype) {
    return demands.emplace_back(Demand{.value = value,
                                       .answer = &answer,
                                       .widest = dtype,
                                       .isPort = true,
                                       .wantsWide = dtype != DType::I8,
                                       .needsOneScale = true});
  };
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Value value = graph.inputs[i].value;
    if (!families.has(value) || !ports.inputs || factsOf(value).staysFloat()) continue;
    Facts& facts = factsOf(value);
    facts.inputType = addPortDemand(value, plan.inputs[i], portType(*ports.inputs, value, true)).widest;
    facts.hasIntegerSource = true;
    ++facts.sources;
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Value value = graph.outputs[i].value;
    if (!families.has(value) || factsOf(value).staysFloat()) continue;
    if (ports.outputs) {
      addDemand(addPortDemand(value, plan.outputs[i], portType(*ports.outputs, value, false)));
    } else {
      // Integers to the end give the same floats on every target.
      factsOf(value).wantsWide = factsOf(value).hasIntegerReader = true;
    }
  }
}

void Widths::addValue(Value value, const Graph& graph, const Extremes& extremes, const Plan& plan) {
  Facts& facts = factsOf(value);
  facts.elements = std::max(facts.elements, value.type().elements());
  const double magnitude = std::max(-extremes.low(), extremes.high());
  facts.magnitude = std::max(facts.magnitude, magnitude);
  if (magnitude > 0) facts.smallestTensor = std::min(facts.smallestTensor, magnitude);
  facts.smallestChannels = std::min(facts.smallestChannels, typicalChannelOf(extremes));
  facts.holdsScores |= plan.scores.contains(value);
  facts.recurs |= value.node->as<op::Input>() && std::ranges::count(graph.inputs, value, &Port::value) == 0;
  facts.hasFillers |= extremes.hasFillers();
  facts.isBytes &= extremes.low() >= 0 && std::ranges::count(extremes.lattices, 1) > 0;
  if (roleOf(*value.node) != Role::Layer) return;
  facts.isBytes = false;
  ++facts.sources;
  facts.hasIntegerSource |= plan.reads.contains(value.node);
  facts.isRaised |= plan.settings.at(value.node).raised;
}

void Widths::addDemand(const Demand& demand) {
  Facts& facts = factsOf(demand.value);
  facts.hasIntegerReader |= demand.answer != nullptr;
  facts.hasWideReader |= demand.widest != DType::I8;
  facts.wantsWide |= demand.wantsWide;
  facts.isRaised |= demand.isRaised;
  if (demand.widest == DType::I8) largestNarrow_ = std::max(largestNarrow_, demand.value.type().elements());
}

/// A port has one scale. Where it joins things of very different sizes, as a detector's boxes and scores are, the small
/// ones would drown in 8 bits.
DType Widths::portType(DType wanted, Value value, bool isInput) const {
  const Facts& facts = factsOf(value);
  const double spread =
      facts.holdsScores ? 1 : facts.magnitude / (isInput ? facts.smallestChannels : facts.smallestTensor);
  if (spread > 128) return DType::I32;
  return spread > 12 || facts.isRaised ? DType::I16 : wanted;
}

DType Widths::storedType(Value value) const {
  const Facts& facts = factsOf(value);
  if (facts.staysFloat()) return DType::F32;
  if (facts.inputType && facts.sources == 1 && !facts.recurs) return *facts.inputType;
  return facts.hasIntegerSource && (facts.hasIntegerReader || facts.inputType) ? integerType(value) : DType::F32;
}

DType Widths::integerType(Value value) const {
  const Facts& facts = factsOf(value);
  if (facts.wantsWide || (facts.recurs && facts.hasWideReader)) {
    // So too in 16 bits, as where a few of an LSTM's cells count into the hundreds.
    const double spread = facts.magnitude / (facts.recurs ? facts.smallestChannels : facts.smallestTensor);
    return spread > 16 && !facts.holdsScores ? DType::I32 : DType::I16;
  }
  // What formulas read is spared a rounding to 8 bits, unless it is large enough to raise the peak of RAM.
  constexpr int64_t alwaysSmall = 2 << 10;
  return facts.hasWideReader && facts.elements <= std::max(largestNarrow_ / 4, alwaysSmall) ? DType::I16 : DType::I8;
}

}  // namespace ingot::quantizer
