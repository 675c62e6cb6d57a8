#include "quantize/fit/plan.h"

#include <cmath>
#include <set>

#include "quantize/fit/rounding.h"
#include "quantize/fit/scales.h"
#include "quantize/fit/widths.h"
#include "quantize/masks.h"

namespace ingot::quantizer {
namespace {

using Slot = Families::Slot;

void addChannel(ChannelSet& set, const Extremes& extremes, int64_t channel) {
  const int64_t runs = extremes.runs();
  set.lows.resize(runs, INFINITY);
  set.highs.resize(runs, -INFINITY);
  for (int64_t run = 0; run < runs; ++run) {
    set.lows[run] = std::min(set.lows[run], extremes.lows[channel % extremes.channels * runs + run]);
    set.highs[run] = std::max(set.highs[run], extremes.highs[channel % extremes.channels * runs + run]);
  }
}

void addNumber(ChannelSet& set, double number) {
  for (float& low : set.lows) low = std::min(low, static_cast<float>(number));
  for (float& high : set.highs) high = std::max(high, static_cast<float>(number));
  set.bounds = set.bounds.joined({number, number});
}

/// What is gathered of a family, to fit its scales.
struct Family {
  std::vector<Slot> slots;
  std::map<int64_t, int64_t> positions;  ///< Of each set of channels among `sets`.
  std::vector<ChannelSet> sets;
  ScaleRules rules{.weightsAreAll = true, .allowsOffsets = true, .areFeatures = true};
  bool hasPort = false;
};

class Planner {
 public:
  Planner(const Graph& graph, const Statistics& statistics, LayerSettings settings)
      : graph_(graph), statistics_(statistics), families_(graph) {
    plan_.settings = std::move(settings);
    plan_.scores = scoresOf(graph);
    features_ = featuresOf(graph);
    plan_.inputs.resize(graph.inputs.size());
    plan_.outputs.resize(graph.outputs.size());
  }

  Plan run(const PortTypes& ports) && {
    demands_ = demandsOfLayers(graph_, plan_);
    findSharers();
    assignSlots(Widths(graph_, statistics_, ports, families_, plan_, demands_));

    std::vector<Encoding> encodings(families_.slots());
    for (Slot slot = 0; slot < families_.slots(); ++slot) {
      const Value value = families_.valueOf(slot);
      if (isInteger(types_[slot])) {
        addSlot(slot);
      } else {
        plan_.stored[value] = {value.dtype()};
      }
    }
    for (size_t i = 0; i < demands_.size(); ++i) addDemand(demands_[i], slots_[i]);
    for (auto& [first, family] : gathered_) fit(family, encodings);
    for (size_t i = 0; i < demands_.size(); ++i) {
      if (demands_[i].answer) *demands_[i].answer = encodings[slots_[i]];
    }
    return std::move(plan_);
  }

 private:
  bool isStored(Slot slot) const { return slot == families_.storedSlot(families_.valueOf(slot)); }

  /// The steps of an unrolled recurrent layer store their weights and multipliers once only if all their scales agree.
  void findSharers() {
    std::unordered_map<Value, std::vector<const Node*>> users;
    for (const Node* layer : layersOf(graph_)) {
      if (!hasWeights(*layer) || !plan_.reads.contains(layer)) continue;
      std::vector<const Node*>& earlier = users[layer->operands[1]];
      if (!earlier.empty()) plan_.sharers.insert({earlier.front(), layer});
      const auto like = std::ranges::find_if(earlier, [&](const Node* other) {
        return sameStructure(*epilogueOf(other->op), *epilogueOf(layer->op)) &&
               statistics_.areAlikeInSize(other->result(), layer->result());
      });
      if (like == earlier.end()) {
        earlier.push_back(layer);
      } else {
        families_.unite(families_.storedSlot((*like)->result()), families_.storedSlot(layer->result()));
      }
    }
  }

  Slot slotFor(const Demand& demand, const Widths& widths) {
    const Slot stored = families_.storedSlot(demand.value);
    const DType have = types_[stored];
    const bool suits = demand.isPort ? have == demand.widest : isInteger(have) && sizeOf(have) <= sizeOf(demand.widest);
    if (suits || !demand.answer) return stored;
    const DType dtype =
        demand.isPort ? demand.widest : std::ranges::min({demand.widest, widths.integerType(demand.value)}, {}, sizeOf);
    const auto [copy, isNew] = copies_.try_emplace({stored, dtype}, families_.slots());
    if (isNew) {
      families_.addCopy(demand.value);
      types_.push_back(dtype);
    }
    return copy->second;
  }

  void assignSlots(const Widths& widths) {
    for (Slot slot = 0; slot < families_.slots(); ++slot) types_.push_back(widths.storedType(families_.valueOf(slot)));
    for (const Demand& demand : demands_) slots_.push_back(slotFor(demand, widths));
    for (const auto& [layer, reads] : plan_.reads) {
      if (hasFactorsAcrossChannels(*layer)) families_.collapse(families_.storedSlot(layer->result()));
    }
    for (Slot slot = 0; slot < families_.slots(); ++slot) {
      if (statistics_.extremes.at(families_.valueOf(slot)).isSequence) families_.collapse(slot);
    }
    std::unordered_map<Value, std::vector<Slot>> inputsOfFilters;
    for (size_t i = 0; i < demands_.size(); ++i) {
      if (demands_[i].needsOneScale) families_.collapse(slots_[i]);
      if (!demands_[i].product) continue;
      std::vector<Slot>& earlier = inputsOfFilters[demands_[i].product->operands[1]];
      const auto like = std::ranges::find_if(
          earlier, [&](Slot other) { return statistics_.areAlikeInSize(families_.valueOf(other), demands_[i].value); });
      if (like == earlier.end()) {
        earlier.push_back(slots_[i]);
      } else if (types_[*like] == types_[slots_[i]]) {
        families_.unite(*like, slots_[i]);
      }
    }
  }

  /// A stored move adds nothing to what its operands can be, which are in its family.
  ValueRange boundsOf(Slot slot) const {
    const Value value = families_.valueOf(slot);
    const Extremes& seen = statistics_.extremes.at(value);
    if (isStored(slot) && roleOf(*value.node) == Role::Move)
      return {fillOfMask(*value.node) == -INFINITY ? std::min<double>(seen.low(), lowestFor(value)) : seen.low(),
              seen.high()};
    const auto* softmax = value.node->as<op::Softmax>();
    if (!softmax) return rangeOf(value);
    return softmax->logarithm ? ValueRange{-INFINITY, 0} : ValueRange{0, 1};
  }

  /// The samples may have masked none of a softmax's scores.
  float lowestFor(Value value) const {
    if (!plan_.scores.contains(value)) return INFINITY;
    if (hasMaskConstant(*value.node)) return -softMask;
    if (fillOfMask(*value.node) == -INFINITY)
      return static_cast<float>(statistics_.extremes.at(value).low() - softMask / 8);
    const auto isScore = [&](Value operand) { return plan_.scores.contains(operand); };
    return std::ranges::any_of(value.node->operands, isScore) ? -softMask / 8 : INFINITY;
  }

  ChannelSet& setOf(Family& family, Slot slot, int64_t channel) {
    const auto [position, isNew] = family.positions.try_emplace(families_.setOf(slot, channel), family.sets.size());
    if (isNew) family.sets.emplace_back();
    return family.sets[position->second];
  }

  void addSlot(Slot slot) {
    Family& family = gathered_[families_.familyOf(slot)];
    const Value value = families_.valueOf(slot);
    const Extremes& extremes = statistics_.extremes.at(value);
    const ValueRange bounds = boundsOf(slot);
    const float lowest = lowestFor(value);
    for (int64_t c = 0; c < channelsOf(value); ++c) {
      ChannelSet& set = setOf(family, slot, c);
      addChannel(set, extremes, c);
      for (float& low : set.lows) low = std::min(low, lowest);
      if (const double fill = fillOfMask(*value.node).value_or(INFINITY); std::isfinite(fill)) addNumber(set, fill);
      if (roleOf(*value.node) != Role::Move || set.valuesPerRun == 0) set.valuesPerRun += extremes.valuesPerRun;
      set.bounds = set.bounds.joined(bounds);
    }
    if ((isStored(slot) && storesFiller(*value.node)) || extremes.valuesPerRun == 0) family.rules.allowsOffsets = false;

    // What is computed from reals may be any value, whatever the samples gave.
    const bool isComputed = roleOf(*value.node) == Role::Layer || plan_.scores.contains(value);
    if (family.slots.empty()) family.rules.lattices = extremes.lattices;
    std::erase_if(family.rules.lattices,
                  [&](double step) { return isComputed || std::ranges::count(extremes.lattices, step) == 0; });
    family.rules.areFeatures &= features_.contains(value);
    family.slots.push_back(slot);
  }

  void addDemand(const Demand& demand, Slot slot) {
    if (!isInteger(types_[slot])) return;
    Family& family = gathered_.at(families_.familyOf(slot));

    family.hasPort |= demand.isPort;
    family.rules.feedsWeights |= demand.product != nullptr;
    family.rules.weightsAreAll &= demand.product && groupsOf(*demand.product) == 1;
    family.rules.allowsOffsets &= demand.allowsOffsets;
    if (!demand.product || !weighed_.emplace(families_.familyOf(slot), demand.product->operands[1].node).second) return;
    for (int64_t c = 0; const double weight : weightsOfChannels(*demand.product))
      setOf(family, slot, c++).weight += weight;
  }

  /// If all of the family are moves of bytes that stand for reals already, as pixels do, they stay as they are.
  std::optional<Encoding> encodingOfBytes(const Family& family) const {
    if (family.hasPort || !isStored(family.slots[0])) return std::nullopt;
    const std::optional<Encoding> bytes = Encoding::decodedBy(*families_.valueOf(family.slots[0]).node);
    if (!bytes) return std::nullopt;
    const auto suits = [&](Value x) { return !isReal(x) || !x.constant() || bytes->holds(*x.constant()); };
    // A copy may be that of another family's move.
    const auto addsNothing = [&](Slot slot) {
      const Node& node = *families_.valueOf(slot).node;
      return isStored(slot) && roleOf(node) == Role::Move && !storesFiller(node) &&
             std::ranges::all_of(node.operands, suits);
    };
    return std::all_of(family.slots.begin() + 1, family.slots.end(), addsNothing) ? bytes : std::nullopt;
  }

  void fit(Family& family, std::vector<Encoding>& encodings) {
    family.rules.dtype = types_[family.slots[0]];
    family.rules.weightsAreAll &= family.rules.feedsWeights;
    ChannelSet& first = family.sets[0];
    // A port's range may have been given so as to be symmetric, whatever its formula can reach.
    if (family.hasPort && first.valuesPerRun == 0 && std::ranges::min(first.lows) < 0)
      first.bounds = {-INFINITY, INFINITY};
    // Probabilities go to the user whole, though no sample was sure of anything.
    family.rules.takesBounds = family.hasPort && family.sets.size() == 1 && first.bounds.magnitude() == 1 &&
                               std::ranges::max(first.highs) > 1.0 / 8;
    const std::optional<Encoding> exact = encodingOfBytes(family);
    const Encoding ofSets = exact ? *exact : fitScales(family.sets, family.rules);
    for (const Slot slot : family.slots) {
      const Value value = families_.valueOf(slot);
      const auto spread = [&](const PerChannel& values) {
        return PerChannel::generate(channelsOf(value),
                                    [&](int64_t c) { return values[family.positions.at(families_.setOf(slot, c))]; });
      };
      encodings[slot] = {ofSets.dtype, ofSets.zero, spread(ofSets.scales), spread(ofSets.offsets)};
      if (!isStored(slot)) continue;
      plan_.stored[value] = encodings[slot];
      if (family.hasPort) plan_.feedsPort.insert(value);
    }
  }

  const Graph& graph_;
  const Statistics& statistics_;
  Families families_;
  Plan plan_;
  std::unordered_set<Value> features_;
  std::vector<Demand> demands_;
  std::vector<Slot> slots_;   ///< By demand.
  std::vector<DType> types_;  ///< By slot.
  std::map<std::pair<Slot, DType>, Slot> copies_;
  std::map<Slot, Family> gathered_;
  /// The filters whose weights each family has counted.
  std::set<std::pair<Slot, const Node*>> weighed_;
};

}  // namespace

Plan makePlan(const Graph& graph, const Statistics& statistics, LayerSettings settings, const PortTypes& ports) {
  return Planner(graph, statistics, std::move(settings)).run(ports);
}

}  // namespace ingot::quantizer
