#include "quantize/masks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "quantize/layers.h"

namespace ingot::quantizer {
namespace {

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

}  // namespace ingot::quantizer
