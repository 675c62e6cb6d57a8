#include "quantize/layers.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/core.h>

#include "graph/tensor_names.h"

namespace ingot::quantizer {
namespace {

constexpr int64_t mostChannels = 1 << 12;
/// Calibration keeps each trip's tensors.
constexpr int64_t mostTrips = 1 << 16;

bool onlyMoves(const Node& node) {
  if (const auto* scatter = node.as<op::Scatter>()) return !scatter->combiner;
  if (node.as<op::Concat>() || node.as<op::Append>()) return true;
  if (node.operands.empty() || node.operands[0].constant()) return false;
  if (combinerOf(node) == Combiner::Min || combinerOf(node) == Combiner::Max)
    return passes::hasPlainEpilogue(node) && node.results[0].dtype == node.operands[0].dtype();
  return node.isRearrangement() || node.as<op::Pad>() || node.as<op::Gather>() || node.as<op::TopK>() ||
         node.as<op::Mask>();
}

bool isSmooth(const Expr& part) {
  using enum ScalarOp;
  if (part.dtype() == DType::F64) return false;
  if (part.operands().empty() || !isFloat(part.operands()[0].dtype())) return true;
  if (part.op() == Cast) return isFloat(part.dtype());
  return std::ranges::count(std::array{Bitcast, Equal, Rem, Floor, Ceil, RoundEven}, part.op()) == 0;
}

}  // namespace

bool isReal(Value value) {
  return (value.dtype() == DType::F32 || value.dtype() == DType::F16) && value.type().elements() > 0;
}

int64_t channelsOf(Value value) {
  return value.rank() == 0 || value.shape().back() > mostChannels ? 1 : value.shape().back();
}

Role roleOf(const Node& node) {
  if (node.as<op::Input>() || node.as<op::Constant>()) return Role::Other;
  if (const auto* loop = node.as<op::Loop>(); loop && loop->trips > 0 && loop->trips <= mostTrips) return Role::Loop;
  if (std::ranges::none_of(node.operands, isReal) && std::ranges::none_of(node.allResults(), isReal))
    return Role::Other;
  return onlyMoves(node) ? Role::Move : Role::Layer;
}

void forEachOpenNode(const Graph& graph, const std::function<void(const Graph&, const Node&)>& visit) {
  for (const auto& node : graph.nodes) {
    if (roleOf(*node) == Role::Loop) forEachOpenNode(*node->as<op::Loop>()->body, visit);
    visit(graph, *node);
  }
}

std::vector<const Node*> layersOf(const Graph& graph) {
  std::vector<const Node*> layers;
  std::unordered_set<const Node*> seen;
  forEachOpenNode(graph, [&](const Graph&, const Node& node) {
    if (roleOf(node) == Role::Layer && seen.insert(&node).second) layers.push_back(&node);
  });
  return layers;
}

std::optional<Combiner> combinerOf(const Node& node) {
  if (const auto* reduce = node.as<op::Reduce>()) return reduce->combiner;
  if (const auto* window = node.as<op::ReduceWindow>()) return window->combiner;
  return std::nullopt;
}

bool isProduct(const Node& node) { return node.as<op::Conv>() || node.as<op::MatMul>(); }

int64_t groupsOf(const Node& product) { return product.as<op::Conv>() ? product.as<op::Conv>()->groups : 1; }

bool hasWeights(const Node& node) {
  if (!isProduct(node) || !isReal(node.operands[0]) || node.operands[0].constant()) return false;
  const Value filter = node.operands[1];
  if (!filter.constant()) return false;
  return node.as<op::Conv>() || filter.type().elements() == node.operands[0].shape().back() * filter.shape().back();
}

bool canBeInteger(const Node& node) {
  if (node.results.size() != 1 || !isReal(node.result())) return false;
  if (const Expr* formula = expressionOf(node.op); formula && !std::ranges::all_of(partsOf(*formula), isSmooth))
    return false;
  if (node.as<op::Gather>()) return node.operands[0].constant() != nullptr;
  if (isProduct(node)) {
    const bool hasRealFilter = isReal(node.operands[1]) || node.operands[1].constant();
    return isInteger(passes::productOf(node).accumulator) || (isReal(node.operands[0]) && hasRealFilter);
  }
  if (node.as<op::Map>()) return true;
  if (node.operands.empty() || node.operands[0].constant() || !isReal(node.operands[0])) return false;
  return node.as<op::Softmax>() || node.as<op::Normalize>() ||
         combinerOf(node).value_or(Combiner::Mul) != Combiner::Mul;
}

std::optional<double> magnitudeOf(const passes::Formula& formula, const Expr& part) {
  if (part.op() == ScalarOp::Literal) return std::abs(part.literal().real());
  const Tensor* constant = formula.constantAt(part);
  if (!constant) return std::nullopt;
  double magnitude = 0;
  for (const double value : constant->reals()) magnitude = std::max(magnitude, std::abs(value));
  return magnitude;
}

std::vector<Value> codesReadBy(const Node& node, const std::function<bool(Value)>& isWhole) {
  if (!expressionOf(node.op)) return {};
  const passes::Formula formula = passes::Formula::of(node);
  std::vector<Value> codes;
  const auto realAt = [&](const Expr& part) {
    const Value value = part.op() == ScalarOp::Argument ? formula.arguments[part.argumentIndex()] : Value();
    return value && isReal(value) && !value.constant() ? value : Value();
  };
  for (const Expr& part : partsOf(formula.expr)) {
    if (isSmooth(part)) continue;
    for (size_t i = 0; i < part.operands().size(); ++i) {
      const Expr& operand = part.operands()[i];
      const bool isIndex = part.op() == ScalarOp::Cast && isInteger(part.dtype()) && sizeOf(part.dtype()) >= 4;
      const bool isMatched = part.op() == ScalarOp::Equal && magnitudeOf(formula, part.operands()[1 - i]) > 0;
      if (realAt(operand) && (isIndex || isMatched)) codes.push_back(realAt(operand));
      for (const Expr& source : partsOf(operand)) {
        if (realAt(source) && isWhole(realAt(source))) codes.push_back(realAt(source));
      }
    }
  }
  return codes;
}

std::optional<double> fillOfMask(const Node& node) {
  const auto* mask = node.as<op::Mask>();
  return mask && mask->fill ? std::optional(mask->fill->real()) : std::nullopt;
}

bool storesFiller(const Node& node) {
  return node.as<op::Pad>() || fillOfMask(node) || (node.as<op::Loop>() && node.as<op::Loop>()->conditional);
}

Readers readersOf(const Graph& graph) {
  Readers readers;
  const auto addOutputs = [&](const Graph& owner) {
    for (const Port& output : owner.outputs) readers[output.value].push_back(nullptr);
  };
  forEachOpenNode(graph, [&](const Graph&, const Node& node) {
    for (const Value operand : node.operands) readers[operand].push_back(&node);
    if (roleOf(node) == Role::Loop) addOutputs(*node.as<op::Loop>()->body);
  });
  addOutputs(graph);
  for (const State& state : graph.states) readers[state.next].push_back(nullptr);
  return readers;
}

std::unordered_set<Value> featuresOf(const Graph& graph) {
  std::unordered_set<Value> features;
  for (const Port& input : graph.inputs) features.insert(input.value);
  const auto isNoOtherReal = [&](Value x) { return !isReal(x) || x.constant() || features.contains(x); };
  for (const auto& node : graph.nodes) {
    if (roleOf(*node) == Role::Move && std::ranges::all_of(node->operands, isNoOtherReal))
      features.insert(node->result());
  }
  return features;
}

std::string tensorNameOf(const Graph& owner, Value value) {
  for (const auto* ports : {&owner.inputs, &owner.outputs}) {
    const auto port = std::ranges::find(*ports, value, &Port::value);
    if (port != ports->end() && !port->name.empty()) return port->name;
  }
  const auto state = std::ranges::find(owner.states, value, &State::current);
  if (state != owner.states.end()) return state->name;
  const SharedName name = modelNameOf(owner, value);
  return name ? name->text : "";
}

std::string layerNameOf(const Graph& owner, const Node& node) {
  if (!node.sources.empty() && !node.sources.front().empty()) return node.sources.front();
  const std::string name = node.results.empty() ? "" : tensorNameOf(owner, node.result());
  return name.empty() ? fmt::format("{}#{}", nameOf(node.op), node.id) : name;
}

}  // namespace ingot::quantizer
