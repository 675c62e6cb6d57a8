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

std::optional<Combiner> combinerOf(const Node& node) {
  if (const auto* reduce = node.as<op::Reduce>()) return reduce->combiner;
  if (const auto* window = node.as<op::ReduceWindow>()) return window->combiner;
  return std::nullopt;
}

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

/// Nothing unless the part is constant.
std::optional<double> magnitudeOf(const passes::Formula& formula, const Expr& part) {
  if (part.op() == ScalarOp::Literal) return std::abs(part.literal().real());
  const Tensor* constant = formula.constantAt(part);
  if (!constant) return std::nullopt;
  double magnitude = 0;
  for (const double value : constant->reals()) magnitude = std::max(magnitude, std::abs(value));
  return magnitude;
}

/// The floats from which a soft mask would still reach the result: those that are not compared, divided by or shrunk.
std::vector<Expr> maskablePartsOf(const passes::Formula& formula) {
  constexpr double mostShrinking = 32;
  std::vector<Expr> parts = partsOf(formula.expr);
  std::unordered_set<const void*> reached{formula.expr.identity()};
  const auto isOutOfReach = [&](const Expr& part) {
    return !isFloat(part.dtype()) || !reached.contains(part.identity());
  };
  std::ranges::reverse(parts);
  for (const Expr& part : parts) {
    for (size_t i = 0; !isOutOfReach(part) && i < part.operands().size(); ++i) {
      const auto other = [&] { return magnitudeOf(formula, part.operands()[1 - i]).value_or(1); };
      if (part.op() == ScalarOp::Mul && other() < 1 / mostShrinking) continue;
      if (part.op() == ScalarOp::Div && (i == 1 || other() > mostShrinking)) continue;
      reached.insert(part.operands()[i].identity());
    }
  }
  std::erase_if(parts, isOutOfReach);
  return parts;
}

bool passesMaskOn(const Node& reader, Value value) {
  if (!expressionOf(reader.op)) return roleOf(reader) == Role::Move;
  const passes::Formula formula = passes::Formula::of(reader);
  const auto isValue = [&](const Expr& part) {
    return part.op() == ScalarOp::Argument && formula.arguments[part.argumentIndex()] == value;
  };
  return std::ranges::count(passes::ownOperands(reader), value) == 0 &&
         std::ranges::any_of(maskablePartsOf(formula), isValue);
}

/// The real values all of whose readers suit. `suits` is also given those that were found among the later values.
std::unordered_set<Value> valuesReadOnlyBy(
    const Graph& graph, const std::function<bool(const Node&, Value, const std::unordered_set<Value>&)>& suits) {
  std::vector<const Node*> nodes;
  forEachOpenNode(graph, [&](const Graph&, const Node& node) { nodes.push_back(&node); });
  Readers readers = readersOf(graph);
  std::unordered_set<Value> found;
  for (size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i]->results.size() != 1 || !isReal(nodes[i]->result())) continue;
    const Value value = nodes[i]->result();
    const auto isSuitable = [&](const Node* reader) { return reader && suits(*reader, value, found); };
    if (!readers[value].empty() && std::ranges::all_of(readers[value], isSuitable)) found.insert(value);
  }
  return found;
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

std::unordered_set<Value> scoresOf(const Graph& graph) {
  return valuesReadOnlyBy(graph, [](const Node& reader, Value value, const std::unordered_set<Value>& scores) {
    return reader.as<op::Softmax>() || (scores.contains(reader.result()) && passesMaskOn(reader, value));
  });
}

std::vector<Expr> masksIn(const passes::Formula& formula, const std::function<bool(Value)>& isWhole) {
  using enum ScalarOp;
  std::unordered_set<const void*> wholes;
  const auto isAmongWholes = [&](const Expr& part) { return wholes.contains(part.identity()); };
  const auto givesWhole = [&](const Expr& part) {
    if (!isFloat(part.dtype())) return true;
    if (part.op() == Literal) return part.literal().real() == std::rint(part.literal().real());
    if (part.op() == Argument) {
      const Value value = formula.arguments[part.argumentIndex()];
      return value && isWhole(value);
    }
    return std::ranges::count(std::array{Cast, Select, Add, Sub, Mul, Min, Max, Neg, Abs}, part.op()) > 0 &&
           std::ranges::all_of(part.operands(), isAmongWholes);
  };
  for (const Expr& part : partsOf(formula.expr)) {
    if (givesWhole(part)) wholes.insert(part.identity());
  }

  std::vector<Expr> masks;
  for (const Expr& user : maskablePartsOf(formula)) {
    for (size_t i = 0; user.op() != Div && i < user.operands().size(); ++i) {
      const Expr& part = user.operands()[i];
      if (!isFloat(part.dtype()) || magnitudeOf(formula, part).value_or(0) < leastMask) continue;
      if (user.op() != Mul || isAmongWholes(user.operands()[1 - i])) masks.push_back(part);
    }
  }
  return masks;
}

bool hasMaskConstant(const Node& node) {
  return expressionOf(node.op) && !masksIn(passes::Formula::of(node), [](Value) { return true; }).empty();
}

std::unordered_set<Value> candidatesOf(const Graph& graph, Combiner extreme) {
  return valuesReadOnlyBy(graph, [&](const Node& reader, Value, const std::unordered_set<Value>& candidates) {
    return roleOf(reader) == Role::Move && !reader.as<op::TopK>() &&
           (combinerOf(reader) == extreme || candidates.contains(reader.result()));
  });
}

std::unordered_set<Value> operandsOfExtremes(const Graph& graph) {
  return valuesReadOnlyBy(graph, [](const Node& reader, Value value, const std::unordered_set<Value>& operands) {
    if (combinerOf(reader) == Combiner::Min || combinerOf(reader) == Combiner::Max) return reader.operands[0] == value;
    return roleOf(reader) == Role::Move && !reader.as<op::TopK>() && operands.contains(reader.result());
  });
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
