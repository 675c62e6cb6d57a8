#include "graph/slack.h"

#include <unordered_map>
#include <utility>

#include "graph/builder.h"
#include "graph/slack_formulas.h"
#include "graph/slack_primitives.h"
#include "graph/slide.h"
#include "graph/walks.h"

namespace ingot {
namespace {

/// Copies a graph's nodes, and adds those that compute their slack.
class SlackBuilder {
 public:
  SlackBuilder(GraphBuilder& builder, double tolerance) : builder_(builder), tolerance_(tolerance) {}

  /// Takes the inputs and then the states; gives the outputs and then the next states.
  Uncertains copy(const Graph& graph, const Uncertains& arguments) {
    std::unordered_map<Value, Uncertain> copies;
    auto argument = arguments.begin();
    for (const Port& input : graph.inputs) copies[input.value] = *argument++;
    for (const State& state : graph.states) copies[state.current] = *argument++;
    for (const auto& node : graph.nodes) {
      if (node->as<op::Input>()) continue;
      Uncertains operands;
      for (const Value operand : node->operands) operands.push_back(copies.at(operand));
      const Uncertains results = copy(*node, operands);
      for (int i = 0; i < std::ssize(results); ++i) copies[node->result(i)] = results[i];
    }
    Uncertains results;
    for (const Port& output : graph.outputs) results.push_back(copies.at(output.value));
    for (const State& state : graph.states) results.push_back(copies.at(state.next));
    return results;
  }

 private:
  using Values = GraphBuilder::Values;

  Uncertains copy(const Node& node, const Uncertains& x) {
    if (const auto* loop = node.as<op::Loop>()) return copyLoop(*loop, x);
    if (const auto* choice = node.as<op::If>()) return copyBranch(*choice, x);
    if (const auto* slide = node.as<op::Slide>()) return copySlide(*slide, x);
    if (const auto* map = node.as<op::Map>()) return {formula(map->body, x)};
    const Expr* epilogue = epilogueOf(node.op);
    if (!epilogue) return primitive(node.op, x);

    Op plain = node.op;
    *epilogueOf(plain) = Expr::argument(0, computedType(node));
    const auto firstArgument = x.begin() + ownOperandCount(node.op);
    Uncertains arguments = primitive(plain, {x.begin(), firstArgument});
    arguments.insert(arguments.end(), firstArgument, x.end());
    return {formula(*epilogue, arguments)};
  }

  static Values valuesOf(const Uncertains& list) {
    Values values;
    for (const Uncertain& x : list) values.push_back(x.value);
    return values;
  }

  /// Each value, followed by its slack unless it is an integer.
  Values flattened(const Uncertains& list) {
    Values values;
    for (const Uncertain& x : list) {
      values.push_back(x.value);
      if (!isInteger(x.value.dtype())) values.push_back(slackOrZeros(builder_, x));
    }
    return values;
  }

  static Uncertains paired(const Values& values) {
    Uncertains list;
    for (size_t i = 0; i < values.size(); ++i) {
      list.push_back({values[i]});
      if (!isInteger(values[i].dtype())) list.back().slack = values[++i];
    }
    return list;
  }

  Values copyBody(GraphBuilder& into, const Graph& body, const Uncertains& arguments) const {
    SlackBuilder inner(into, tolerance_);
    return inner.flattened(inner.copy(body, arguments));
  }

  Uncertains copyLoop(const op::Loop& loop, const Uncertains& x) {
    const auto invariants = x.begin() + loop.carried;
    const auto trip = [&](GraphBuilder& body, Value number, const Values& carried) {
      Uncertains arguments = paired(carried);
      arguments.insert(arguments.begin(), {number});
      arguments.insert(arguments.end(), invariants, x.end());
      return copyBody(body, *loop.body, arguments);
    };
    return paired(builder_.loop(loop.trips, loop.conditional, flattened({x.begin(), invariants}), trip));
  }

  Uncertains copySlide(const op::Slide& slide, const Uncertains& x) {
    Values operands = valuesOf(x);
    Uncertains results;
    for (const Value result : expandSlide(builder_, slide, operands)) results.push_back({result});
    if (!anySlack(x)) return results;
    for (const size_t i : {0, 1}) operands[i] = slackOrZeros(builder_, x[i]);
    const Values slacks = expandSlide(builder_, slide, operands);
    for (size_t i = 0; i < results.size(); ++i) results[i].slack = slacks[i];
    return results;
  }

  Uncertains copyBranch(const op::If& choice, const Uncertains& x) {
    const Uncertains arguments(x.begin() + 1, x.end());
    return paired(builder_.branch(
        x[0].value, [&](GraphBuilder& body) { return copyBody(body, *choice.thenBranch, arguments); },
        [&](GraphBuilder& body) { return copyBody(body, *choice.elseBranch, arguments); }));
  }

  Uncertain formula(const Expr& expr, const Uncertains& x) {
    Values operands = valuesOf(x);
    const Value value = builder_.mapAll(operands, [&](auto) { return expr; });
    std::vector<Slack> slacks(x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      if (!x[i].slack) continue;
      slacks[i] = Expr::argument(static_cast<int>(operands.size()), DType::F64);
      operands.push_back(x[i].slack);
    }
    const Slack slack = slackOf(expr, slacks, tolerance_);
    return {value, slack ? builder_.mapAll(operands, [&](auto) { return *slack; }) : Value()};
  }

  /// For one without an epilogue.
  Uncertains primitive(const Op& op, const Uncertains& x) {
    Uncertains results;
    for (const Value result : builder_.add(op, valuesOf(x)).allResults()) results.push_back({result});
    if (!results.empty()) results[0].slack = slackOfPrimitive(builder_, op, x, results[0].value, tolerance_);
    return results;
  }

  GraphBuilder& builder_;
  double tolerance_;
};

}  // namespace

Graph withSlack(const Graph& graph, double tolerance) {
  GraphBuilder builder;
  Uncertains arguments;
  for (const Port& input : graph.inputs) arguments.push_back({builder.addInput(input.name, input.value.type())});
  for (const State& state : graph.states) {
    arguments.push_back({builder.addState(state.name, state.initial)});
    if (!isFloat(state.initial.dtype())) continue;
    arguments.back().slack = builder.addState("", Tensor::filled(state.initial.shape(), Scalar::ofReal(DType::F64, 0)));
  }

  const Uncertains results = SlackBuilder(builder, tolerance).copy(graph, arguments);
  auto result = results.begin();
  for (const Port& output : graph.outputs) {
    builder.addOutput(output.name, result->value);
    if (output.value.dtype() != DType::Bool) builder.addOutput("", slackOrZeros(builder, *result));
    ++result;
  }
  for (auto state = arguments.begin() + std::ssize(graph.inputs); state != arguments.end(); ++state, ++result) {
    builder.updateState(state->value, result->value);
    if (state->slack) builder.updateState(state->slack, slackOrZeros(builder, *result));
  }
  return std::move(builder).finish();
}

}  // namespace ingot
