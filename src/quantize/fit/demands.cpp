#include "quantize/fit/demands.h"

namespace ingot::quantizer {
namespace {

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

/// Exponentials use all of 8 bits, where probabilities would use few, so the division waits until after the product.
bool isAttention(const Node& layer, const LayerSettings& settings, const Readers& readers) {
  if (!layer.as<op::MatMul>() || !isReal(layer.operands[1]) || layer.operands[1].constant()) return false;
  const Value weights = layer.operands[0];
  const auto* softmax = weights.node->as<op::Softmax>();
  if (!softmax || softmax->logarithm || softmax->axis != weights.rank() - 1 || readers.at(weights).size() > 1)
    return false;
  return settings.at(&layer).precision == Precision::Int8 && settings.at(weights.node).precision == Precision::Int8;
}

Demand demandOf(const Node& layer, size_t operand, Plan& plan) {
  const LayerSetting& setting = plan.settings.at(&layer);
  Demand demand{.value = plan.sourceOf(layer, operand), .isRaised = setting.raised};
  const bool isWide = setting.precision != Precision::Int8;
  demand.wantsWide = isWide || plan.scores.contains(demand.value);
  if (setting.precision == Precision::Float) return demand;
  demand.answer = &plan.reads.at(&layer)[operand];
  if (layer.as<op::Softmax>() || (operand == 0 && (plan.attentions.contains(&layer) || layer.as<op::Normalize>()))) {
    demand.widest = DType::I16;
    demand.wantsWide = demand.needsOneScale = true;
  } else if (std::cmp_greater_equal(operand, ownOperandCount(layer.op))) {
    demand.allowsOffsets = true;
  } else if (isProduct(layer)) {
    demand.widest = isWide ? DType::I16 : DType::I8;
    demand.product = hasWeights(layer) ? &layer : nullptr;
    demand.needsOneScale = operand == 0 && !demand.product;
    demand.allowsOffsets = demand.product && !isPadded(layer);
  } else {
    demand.widest = DType::I16;
    demand.needsOneScale = reducesChannels(layer);
  }
  if (!demand.product && hasFactorsAcrossChannels(layer)) demand.needsOneScale = true;
  return demand;
}

}  // namespace

bool hasFactorsAcrossChannels(const Node& layer) {
  if (layer.as<op::MatMul>() && layer.operands[0].constant()) return true;
  const auto variesAcross = [](Value x) {
    return x.constant() && isReal(x) && x.type().elements() > 1 && x.shape().back() == 1;
  };
  return expressionOf(layer.op) &&
         std::any_of(layer.operands.begin() + ownOperandCount(layer.op), layer.operands.end(), variesAcross);
}

std::vector<Demand> demandsOfLayers(const Graph& graph, Plan& plan) {
  std::vector<const Node*> layers = layersOf(graph);
  const Readers readers = readersOf(graph);
  std::unordered_set<const Node*> absorbed;
  for (const Node* layer : layers) {
    if (!isAttention(*layer, plan.settings, readers)) continue;
    plan.attentions.insert(layer);
    absorbed.insert(layer->operands[0].node);
  }
  std::erase_if(layers, [&](const Node* layer) { return absorbed.contains(layer); });

  std::vector<Demand> demands;
  for (const Node* layer : layers) {
    if (plan.settings.at(layer).precision != Precision::Float) plan.reads[layer].resize(layer->operands.size());
    for (size_t i = 0; i < layer->operands.size(); ++i) {
      const Value source = plan.sourceOf(*layer, i);
      if (isReal(source) && !source.constant()) demands.push_back(demandOf(*layer, i, plan));
    }
  }
  return demands;
}

}  // namespace ingot::quantizer
