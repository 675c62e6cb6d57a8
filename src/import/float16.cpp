#include "import/float16.h"

#include <algorithm>
#include <unordered_map>

#include "graph/builder.h"
#include "graph/lengths.h"
#include "graph/tensor_names.h"
#include "graph/walks.h"

namespace ingot {
namespace {

constexpr DType widenedType(DType dtype) { return dtype == DType::F16 ? DType::F32 : dtype; }

/// `arguments` has the type that each argument now has.
Expr widenedExpr(const Expr& expr, const std::vector<DType>& arguments) {
  std::unordered_map<const void*, Expr> widened;
  for (const Expr& part : partsOf(expr)) {
    std::vector<Expr> operands;
    for (const Expr& operand : part.operands()) {
      const bool keepsType = part.op() == ScalarOp::Bitcast;
      // An explicit cast rounds once, even from float64.
      const Expr& source = keepsType && operand.op() == ScalarOp::Cast ? operand.operands()[0] : operand;
      operands.push_back(
          cast(keepsType ? operand.dtype() : widenedType(operand.dtype()), widened.at(source.identity())));
    }
    const auto rebuilt = [&] {
      if (part.op() == ScalarOp::Argument) return Expr::argument(part.argumentIndex(), arguments[part.argumentIndex()]);
      return part.op() == ScalarOp::Cast ? cast(widenedType(part.dtype()), operands[0]) : part.withOperands(operands);
    };
    widened.emplace(part.identity(), rebuilt());
  }
  return widened.at(expr.identity());
}

/// Copies nodes. What stands for a float16 value is float16 if it is stored so, and float32 if it is computed.
class Float16Widener {
 public:
  using Values = GraphBuilder::Values;

  explicit Float16Widener(GraphBuilder& builder) : builder_(builder) {}

  void bind(Value old, Value copy) { copies_[old] = copy; }
  Value asDeclared(Value old) { return builder_.cast(copies_.at(old), old.dtype()); }

  void copyNodes(const Graph& graph) {
    for (const auto& node : graph.nodes) {
      if (node->as<op::Input>()) continue;
      builder_.setSources(node->sources);
      const Values results = copy(*node);
      for (int i = 0; i < std::ssize(results); ++i) {
        bind(node->result(i), results[i]);
        builder_.giveName(results[i], modelNameOf(graph, node->result(i)));
      }
    }
  }

 private:
  Value wide(Value x) { return builder_.cast(x, widenedType(x.dtype())); }

  static Values copyBody(GraphBuilder& into, const Graph& body, const Values& arguments) {
    Float16Widener inner(into);
    for (size_t i = 0; i < arguments.size(); ++i) inner.bind(body.inputs[i].value, arguments[i]);
    inner.copyNodes(body);
    Values outputs;
    for (const Port& output : body.outputs) outputs.push_back(inner.wide(inner.copies_.at(output.value)));
    return outputs;
  }

  Values copyLoop(const op::Loop& loop, const Values& operands) {
    Values first;
    for (int i = 0; i < loop.carried; ++i) first.push_back(wide(operands[i]));
    return builder_.loop(loop.trips, loop.conditional, first, [&](GraphBuilder& body, Value trip, Values arguments) {
      arguments.insert(arguments.begin(), trip);
      arguments.insert(arguments.end(), operands.begin() + loop.carried, operands.end());
      return copyBody(body, *loop.body, arguments);
    });
  }

  Values copyBranch(const op::If& choice, const Values& operands) {
    const Values arguments(operands.begin() + 1, operands.end());
    return builder_.branch(
        operands[0], [&](GraphBuilder& body) { return copyBody(body, *choice.thenBranch, arguments); },
        [&](GraphBuilder& body) { return copyBody(body, *choice.elseBranch, arguments); });
  }

  /// For a primitive that needs operands of one type.
  bool mustWidenOperands(const Node& node) const {
    const auto* scatter = node.as<op::Scatter>();
    if (node.as<op::Softmax>() || node.as<op::Normalize>() || node.as<op::Cumulate>() || (scatter && scatter->combiner))
      return true;
    const auto isWidened = [&](Value x) { return copies_.at(x).dtype() != x.dtype(); };
    return !expressionOf(node.op) && std::ranges::any_of(node.operands, isWidened);
  }

  Values copy(const Node& node) {
    Values operands;
    for (const Value x : node.operands) operands.push_back(node.as<op::Custom>() ? asDeclared(x) : copies_.at(x));
    if (const auto* loop = node.as<op::Loop>()) return copyLoop(*loop, operands);
    if (const auto* choice = node.as<op::If>()) return copyBranch(*choice, operands);
    if (node.as<op::Append>() && node.operands[0].node->as<op::Input>()) {
      // A cache stays as it is stored.
      operands[2] = builder_.cast(operands[2], operands[0].dtype());
    } else if (!node.as<op::Custom>() && mustWidenOperands(node)) {
      for (Value& operand : operands) operand = wide(operand);
    }

    Op op = node.op;
    std::visit(
        [](auto& primitive) {
          if constexpr (requires { primitive.accumulator; }) primitive.accumulator = widenedType(primitive.accumulator);
          if constexpr (requires { primitive.product; })
            primitive.product.accumulator = widenedType(primitive.product.accumulator);
        },
        op);
    if (auto* iota = std::get_if<op::Iota>(&op)) iota->type.dtype = widenedType(iota->type.dtype);
    if (auto* pad = std::get_if<op::Pad>(&op)) pad->value = pad->value.to(operands[0].dtype());
    if (auto* mask = std::get_if<op::Mask>(&op); mask && mask->fill) mask->fill = mask->fill->to(operands[0].dtype());
    if (Expr* expr = expressionOf(op)) {
      std::vector<DType> arguments;
      if (epilogueOf(op)) arguments.push_back(widenedType(computedType(node)));
      for (const Value x : std::span(operands).subspan(ownOperandCount(op))) arguments.push_back(x.dtype());
      *expr = widenedExpr(*expr, arguments);
    }
    return builder_.add(std::move(op), std::move(operands)).allResults();
  }

  GraphBuilder& builder_;
  std::unordered_map<Value, Value> copies_;
};

bool computesFloat16(const Graph& graph) {
  bool found = false;
  forEachNode(graph, [&](const Node& node) {
    const bool isStored = node.as<op::Input>() || node.as<op::Constant>();
    found = found || (!isStored && std::ranges::count(node.results, DType::F16, &TensorType::dtype) > 0);
  });
  return found;
}

}  // namespace

Expr explicitCast(DType dtype, const Expr& x) {
  return dtype == DType::F16 ? bitcast(dtype, bitcast(DType::U16, cast(dtype, x))) : cast(dtype, x);
}

Graph widenFloat16(Graph graph) {
  if (!computesFloat16(graph)) return graph;
  GraphBuilder builder;
  Float16Widener widener(builder);
  for (const Port& input : graph.inputs)
    widener.bind(input.value, builder.addInput(input.name, input.value.type(), input.quantization));
  for (const State& state : graph.states) widener.bind(state.current, builder.addState(state.name, state.initial));
  widener.copyNodes(graph);

  const auto stored = [&](Value value) {
    builder.setSources(value.node->sources);
    const Value narrow = widener.asDeclared(value);
    builder.giveName(narrow, modelNameOf(graph, value));
    return narrow;
  };
  for (const Port& output : graph.outputs) builder.addOutput(output.name, stored(output.value), output.quantization);
  for (const State& state : graph.states) builder.updateState(widener.asDeclared(state.current), stored(state.next));
  Graph widened = std::move(builder).finish();
  copyVaryingAxes(graph, widened);
  return widened;
}

}  // namespace ingot
