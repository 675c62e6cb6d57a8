#include "quantize/fit/plan.h"

#include <cmath>
#include <map>
#include <set>

#include "optimize/formula.h"
#include "quantize/fit/families.h"
#include "quantize/fit/rounding.h"
#include "quantize/fit/scales.h"

namespace ingot::quantizer {
namespace {

using Slot = Families::Slot;

/// What a layer, or a port, asks of a value that it reads.
struct Demand {
  Value value;
  /// Where the encoding goes. Null for a reader of floats, which takes any.
  std::optional<Encoding>* answer = nullptr;
  /// A wider stored form is copied to this type.
  DType widest = DType::I16;
  /// For just that type.
  bool isExact = false;
  bool wantsWide = false;
  bool needsOneScale = false;
  bool allowsOffsets = false;
  /// If it is the input of a product that `hasWeights`.
  const Node* product = nullptr;
  Slot slot = 0;
};

/// What decides a family's type.
struct FamilyFacts {
  int64_t elements = 0;
  int sources = 0;
  bool hasIntegerSource = false;
  std::optional<DType> inputType;
  bool hasIntegerReader = false;
  bool hasWideReader = false;
  bool wantsWide = false;
  bool recurs = false;
  bool isRaised = false;
  /// Whether something other than a layer or a move stores the zero point in it, for a real 0.
  bool needsZero = false;
};

bool isPadded(const Node& product) {
  const auto* conv = product.as<op::Conv>();
  return conv && std::ranges::any_of(conv->window, [](const WindowAxis& axis) { return axis.before + axis.after > 0; });
}

bool reducesChannels(const Node& node) {
  const int last = node.operands[0].rank() - 1;
  if (const auto* reduce = node.as<op::Reduce>()) return std::ranges::count(reduce->axes, last) > 0;
  const auto* window = node.as<op::ReduceWindow>();
  return !window || window->window[last] != WindowAxis();
}

/// Adds the shares that each input channel has in the outputs.
void addWeightsOfChannels(const Node& product, const std::function<double&(int64_t channel)>& weightOf) {
  const std::vector<double> weights = realWeightsOf(product);
  const int64_t outputs = product.results[0].shape.back();
  std::vector<double> norms(outputs, std::numeric_limits<double>::min());
  for (size_t i = 0; i < weights.size(); ++i) norms[i % outputs] += weights[i] * weights[i];
  for (int64_t row = 0; row < std::ssize(weights) / outputs; ++row) {
    double& weight = weightOf(row % channelsOf(product.operands[0]));
    for (int64_t i = 0; i < outputs; ++i) weight += std::pow(weights[row * outputs + i], 2) / norms[i] / outputs;
  }
}

class Planner {
 public:
  Planner(const Graph& graph, const Statistics& statistics, LayerSettings settings, const PortTypes& ports)
      : graph_(graph), statistics_(statistics), ports_(ports), layers_(layersOf(graph)), families_(graph) {
    plan_.settings = std::move(settings);
    plan_.scores = scoresOf(graph);
    plan_.inputs.resize(graph.inputs.size());
    plan_.outputs.resize(graph.outputs.size());
  }

  Plan run() && {
    findAttentions();
    findSharers();
    gatherDemands();
    chooseTypes();
    assignSlots();
    fitFamilies();
    return std::move(plan_);
  }

 private:
  const LayerSetting& settingOf(const Node& layer) const { return plan_.settings.at(&layer); }
  bool isIntegerLayer(const Node& layer) const { return settingOf(layer).precision != Precision::Float; }
  FamilyFacts& factsOf(Value value) { return facts_[families_.familyOf(families_.storedSlot(value))]; }
  DType typeOf(Slot slot) { return types_.at(families_.familyOf(slot)); }

  /// Exponentials use all of 8 bits, where probabilities would use few, so the division can wait for the product.
  void findAttentions() {
    Readers readers = readersOf(graph_);
    for (const Node* layer : layers_) {
      if (!layer->as<op::MatMul>() || !families_.has(layer->operands[1])) continue;
      const Value weights = layer->operands[0];
      const auto* softmax = weights.node->as<op::Softmax>();
      if (!softmax || softmax->logarithm || softmax->axis != weights.rank() - 1 || readers[weights].size() > 1)
        continue;
      if (settingOf(*layer).precision != Precision::Int8 || settingOf(*weights.node).precision != Precision::Int8)
        continue;
      plan_.attentions.insert(layer);
      absorbed_.insert(weights.node);
    }
  }

  /// The steps of an unrolled recurrent layer store their weights and scales once only if all their scales agree.
  void findSharers() {
    std::unordered_map<Value, const Node*> firstUsers;
    for (const Node* layer : layers_) {
      if (!hasWeights(*layer) || !isIntegerLayer(*layer)) continue;
      const Node* first = firstUsers.try_emplace(layer->operands[1], layer).first->second;
      if (first == layer) continue;
      plan_.sharers.insert({first, layer});
      if (sameStructure(*epilogueOf(first->op), *epilogueOf(layer->op)))
        families_.unite(families_.storedSlot(first->result()), families_.storedSlot(layer->result()));
    }
  }

  Demand demandOf(const Node& layer, size_t operand) {
    Demand demand{plan_.sourceOf(layer, operand)};
    const bool isWide = settingOf(layer).precision != Precision::Int8;
    demand.wantsWide = isWide || plan_.scores.contains(demand.value);
    if (!isIntegerLayer(layer)) return demand;
    demand.answer = &plan_.reads[&layer][operand];
    if (layer.as<op::Softmax>() || (operand == 0 && (plan_.attentions.contains(&layer) || layer.as<op::Normalize>()))) {
      demand.wantsWide = demand.needsOneScale = true;
    } else if (std::cmp_greater_equal(operand, ownOperandCount(layer.op))) {
      demand.allowsOffsets = true;
    } else if (isProduct(layer)) {
      demand.widest = isWide ? DType::I16 : DType::I8;
      demand.product = hasWeights(layer) ? &layer : nullptr;
      demand.needsOneScale = operand == 0 && !demand.product;
      demand.allowsOffsets = demand.product && !isPadded(layer);
    } else {
      demand.needsOneScale = reducesChannels(layer);
    }
    return demand;
  }

  void gatherDemands() {
    for (const Node* layer : layers_) {
      if (absorbed_.contains(layer)) continue;
      if (isIntegerLayer(*layer)) plan_.reads[layer].resize(layer->operands.size());
      for (const Value result : layer->allResults()) {
        if (!families_.has(result)) continue;
        ++factsOf(result).sources;
        factsOf(result).hasIntegerSource |= isIntegerLayer(*layer);
        factsOf(result).isRaised |= settingOf(*layer).raised;
      }
      for (size_t i = 0; i < layer->operands.size(); ++i) {
        if (!families_.has(plan_.sourceOf(*layer, i))) continue;
        const Demand& demand = demands_.emplace_back(demandOf(*layer, i));
        factsOf(demand.value).isRaised |= settingOf(*layer).raised;
      }
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Value value = graph_.outputs[i].value;
      if (!families_.has(value)) continue;
      if (ports_.outputs) {
        demands_.push_back({value, &plan_.outputs[i], portType(*ports_.outputs, value), true, false, true});
      } else {
        // Integers to the end give the same floats on every target.
        factsOf(value).wantsWide = factsOf(value).hasIntegerReader = true;
      }
    }
    for (const Port& input : graph_.inputs) {
      if (!families_.has(input.value) || !ports_.inputs) continue;
      ++factsOf(input.value).sources;
      factsOf(input.value).hasIntegerSource = true;
      factsOf(input.value).inputType = portType(*ports_.inputs, input.value);
    }
  }

  DType portType(DType wanted, Value value) { return factsOf(value).isRaised ? DType::I16 : wanted; }

  void noteStructure() {
    for (Slot slot = 0; slot < families_.slots(); ++slot) {
      const Value value = families_.valueOf(slot);
      FamilyFacts& facts = factsOf(value);
      facts.elements = std::max(facts.elements, value.type().elements());
      facts.needsZero |=
          value.node->as<op::Pad>() || (value.node->as<op::Loop>() && value.node->as<op::Loop>()->conditional);
      if (value.node->as<op::Input>() && std::ranges::count(graph_.inputs, value, &Port::value) == 0)
        facts.recurs = true;
    }
    for (const Demand& demand : demands_) {
      FamilyFacts& facts = factsOf(demand.value);
      facts.hasIntegerReader |= demand.answer != nullptr;
      facts.hasWideReader |= demand.widest == DType::I16;
      facts.wantsWide |= demand.wantsWide || (demand.isExact && demand.widest == DType::I16);
      if (demand.widest == DType::I8) largestNarrow_ = std::max(largestNarrow_, demand.value.type().elements());
    }
  }

  /// What only formulas read is spared a rounding to 8 bits, unless it is large enough to raise the peak of RAM.
  DType integerTypeFor(const FamilyFacts& facts) const {
    constexpr int64_t alwaysSmall = 2 << 10;
    const bool isSmall = facts.elements <= std::max<int64_t>(largestNarrow_ / 4, alwaysSmall);
    return facts.wantsWide || (facts.hasWideReader && (facts.recurs || isSmall)) ? DType::I16 : DType::I8;
  }

  void chooseTypes() {
    noteStructure();
    for (const auto& [family, facts] : facts_) {
      if (facts.inputType && facts.sources == 1 && !facts.recurs) {
        types_[family] = *facts.inputType;
      } else {
        const bool isInteger = facts.hasIntegerSource && (facts.hasIntegerReader || facts.inputType);
        types_[family] = isInteger ? integerTypeFor(facts) : DType::F32;
      }
    }
  }

  Slot slotFor(const Demand& demand) {
    const Slot stored = families_.storedSlot(demand.value);
    const DType have = typeOf(stored);
    if (isInteger(have) && (demand.isExact ? have == demand.widest : sizeOf(have) <= sizeOf(demand.widest)))
      return stored;
    const DType dtype =
        demand.isExact || demand.widest == DType::I8 ? demand.widest : integerTypeFor(factsOf(demand.value));
    const auto [copy, isNew] = copies_.try_emplace({stored, dtype});
    if (isNew) types_[copy->second = families_.addCopy(demand.value)] = dtype;
    return copy->second;
  }

  void assignSlots() {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const Value value = graph_.inputs[i].value;
      if (families_.has(value) && ports_.inputs)
        demands_.push_back({value, &plan_.inputs[i], portType(*ports_.inputs, value), true, false, true});
    }
    std::unordered_map<Value, Slot> firstInputs;
    for (Demand& demand : demands_) {
      demand.slot = demand.answer ? slotFor(demand) : families_.storedSlot(demand.value);
      if (demand.needsOneScale) families_.collapse(demand.slot);
      if (!demand.product) continue;
      const Slot first = firstInputs.try_emplace(demand.product->operands[1], demand.slot).first->second;
      if (typeOf(first) == typeOf(demand.slot)) families_.unite(first, demand.slot);
    }
  }

  /// The extremes that a value's channel is given beyond those that were seen, or within.
  void addChannel(ChannelSet& set, Value value, int64_t channel, ValueRange bounds) const {
    const Extremes& extremes = statistics_.extremes.at(value);
    const int64_t runs = extremes.runs();
    if (set.lows.empty()) set = {std::vector(runs, INFINITY), std::vector(runs, -INFINITY)};
    for (int64_t run = 0; run < runs; ++run) {
      set.lows[run] = std::min(set.lows[run], extremes.lows[channel % extremes.channels * runs + run]);
      set.highs[run] = std::max(set.highs[run], extremes.highs[channel % extremes.channels * runs + run]);
    }
    if (roleOf(*value.node) != Role::Move) set.valuesPerRun += extremes.valuesPerRun;
    if (set.valuesPerRun == 0) set.valuesPerRun = extremes.valuesPerRun;
    set.bounds = set.bounds.joined(bounds);
  }

  /// Nothing for a move, whose family has its operands.
  ValueRange boundsOf(Slot slot) {
    const Value value = families_.valueOf(slot);
    const Extremes& seen = statistics_.extremes.at(value);
    if (slot == families_.storedSlot(value) && roleOf(*value.node) == Role::Move) return {seen.low(), seen.high()};
    if (const auto* softmax = value.node->as<op::Softmax>())
      return {softmax->logarithm ? -INFINITY : 0.0, softmax->logarithm ? 0.0 : 1.0};
    return rangeOf(value);
  }

  struct Family {
    std::vector<Slot> slots;
    std::map<int64_t, int64_t> positions;  ///< Of each set of channels among `sets`.
    std::vector<ChannelSet> sets;
    ScaleRules rules{.weightsAreAll = true, .allowsOffsets = true};
    bool hasOutput = false;
  };

  ChannelSet& setOf(Family& family, Slot slot, int64_t channel) {
    const auto [position, isNew] = family.positions.try_emplace(families_.setOf(slot, channel), family.sets.size());
    if (isNew) family.sets.emplace_back();
    return family.sets[position->second];
  }

  void addSlot(Family& family, Slot slot) {
    const Value value = families_.valueOf(slot);
    const ValueRange bounds = boundsOf(slot);
    // The samples may have masked nothing.
    const bool mayMask =
        plan_.scores.contains(value) && (hasMaskConstant(*value.node) || value.node->operands.size() > 2);
    for (int64_t c = 0; c < channelsOf(value); ++c) {
      ChannelSet& set = setOf(family, slot, c);
      addChannel(set, value, c, bounds);
      const double reach = hasMaskConstant(*value.node) ? softMask : softMask / 8;
      for (float& low : set.lows) low = mayMask ? std::min<float>(low, -reach) : low;
    }
    if (slot == families_.storedSlot(value) && factsOf(value).needsZero) family.rules.allowsOffsets = false;
    family.slots.push_back(slot);
  }

  std::optional<double> commonLattice(const Family& family) const {
    std::vector<double> common = statistics_.extremes.at(families_.valueOf(family.slots[0])).lattices;
    for (const Slot slot : family.slots) {
      const Value value = families_.valueOf(slot);
      // Where a real is computed from reals, any value is possible.
      if (roleOf(*value.node) == Role::Layer && !value.node->as<op::Map>()) return std::nullopt;
      if (plan_.scores.contains(value)) return std::nullopt;
      std::erase_if(
          common, [&](double step) { return std::ranges::count(statistics_.extremes.at(value).lattices, step) == 0; });
    }
    return common.empty() ? std::nullopt : std::optional(common.front());
  }

  void fitFamilies() {
    std::map<Slot, Family> all;
    for (Slot slot = 0; slot < families_.slots(); ++slot) {
      const Value value = families_.valueOf(slot);
      isInteger(typeOf(slot)) ? addSlot(all[families_.familyOf(slot)], slot)
                              : void(plan_.stored[value] = {value.dtype()});
    }
    std::set<std::pair<Slot, const Node*>> weighed;
    for (const Demand& demand : demands_) {
      if (!isInteger(typeOf(demand.slot))) continue;
      Family& family = all.at(families_.familyOf(demand.slot));
      const bool isDense = demand.product && groupsOf(*demand.product) == 1;
      family.hasOutput |=
          std::ranges::any_of(plan_.outputs, [&](const auto& output) { return &output == demand.answer; });
      family.rules.feedsWeights |= demand.product != nullptr;
      family.rules.weightsAreAll &= isDense;
      family.rules.allowsOffsets &= demand.allowsOffsets && statistics_.extremes.at(demand.value).valuesPerRun > 0;
      if (!isDense || !weighed.emplace(families_.familyOf(demand.slot), demand.product->operands[1].node).second)
        continue;
      addWeightsOfChannels(*demand.product, [&](int64_t c) -> double& { return setOf(family, demand.slot, c).weight; });
    }

    std::vector<Encoding> encodings(families_.slots());
    for (auto& entry : all) {
      Family& family = entry.second;
      family.rules.dtype = typeOf(entry.first);
      family.rules.lattice = commonLattice(family);
      const Encoding ofSets = fitScales(family.sets, family.rules);
      for (const Slot slot : family.slots) {
        const Value value = families_.valueOf(slot);
        const auto spread = [&](const PerChannel& values) {
          return PerChannel::generate(channelsOf(value),
                                      [&](int64_t c) { return values[family.positions.at(families_.setOf(slot, c))]; });
        };
        encodings[slot] = {ofSets.dtype, ofSets.zero, spread(ofSets.scales), spread(ofSets.offsets)};
        if (slot != families_.storedSlot(value)) continue;
        plan_.stored[value] = encodings[slot];
        if (family.hasOutput) plan_.feedsPort.insert(value);
      }
    }
    for (const Demand& demand : demands_) {
      if (demand.answer) *demand.answer = encodings[demand.slot];
    }
  }

  const Graph& graph_;
  const Statistics& statistics_;
  PortTypes ports_;
  std::vector<const Node*> layers_;
  Families families_;
  Plan plan_;
  std::unordered_set<const Node*> absorbed_;
  std::vector<Demand> demands_;
  /// By family.
  std::map<Slot, FamilyFacts> facts_;
  std::map<Slot, DType> types_;
  std::map<std::pair<Slot, DType>, Slot> copies_;
  int64_t largestNarrow_ = 0;
};

}  // namespace

Plan makePlan(const Graph& graph, const Statistics& statistics, LayerSettings settings, const PortTypes& ports) {
  return Planner(graph, statistics, std::move(settings), ports).run();
}

}  // namespace ingot::quantizer
