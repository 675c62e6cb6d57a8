#include "optimize/passes/simplify_control_flow.h"

#include <algorithm>

#include "graph/walks.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

using Mask = std::vector<bool>;

std::optional<bool> knownCondition(Value condition) {
  return condition.constant() ? std::optional(condition.constant()->at(0).bits() != 0) : std::nullopt;
}

Value zeros(GraphBuilder& builder, const TensorType& type) {
  return builder.broadcast(builder.constant(Scalar::ofBits(type.dtype, 0)), type.shape);
}

Mask usedResults(const Rewriter& rewriter) {
  Mask used;
  for (Value result : rewriter.original().allResults()) used.push_back(rewriter.originalUses().count(result) > 0);
  return used;
}

/// Marks the inputs on which the outputs in `wanted` depend.
void markNeededInputs(const Graph& body, const Mask& wanted, Mask& needed) {
  NodeSet live(body.nodes.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) live[body.outputs[i].value.node->id] = true;
  }
  addOperands(body, live);
  for (size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] || live[body.inputs[i].value.node->id];
}

Values only(const Mask& wanted, const Values& values) {
  Values chosen;
  for (size_t i = 0; i < values.size(); ++i) {
    if (wanted[i]) chosen.push_back(values[i]);
  }
  return chosen;
}

/// Puts `values` in the places of the results that are `kept`. The others are unused, so they can stay as they are.
Values inPlaceOf(const Node& node, const Mask& kept, const Values& values) {
  Values results = node.allResults();
  auto next = values.begin();
  for (size_t i = 0; i < results.size(); ++i) {
    if (kept[i]) results[i] = *next++;
  }
  return results;
}

/// Whether the builder's own capturing would give a body fewer parameters than these.
bool hasNeedlessParameters(const Values& arguments, const Mask& needed) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!needed[i] || arguments[i].stored() || std::ranges::count(arguments, arguments[i]) > 1) return true;
  }
  return false;
}

/// Inlines just the nodes that the outputs in `wanted` depend on.
Values inlineOutputs(GraphBuilder& builder, const Graph& body, const Mask& wanted, const Values& arguments) {
  GraphBuilder pruned;
  Values parameters;
  for (Value argument : arguments) parameters.push_back(pruned.addInput("", argument.type()));
  for (Value output : only(wanted, inlineBody(pruned, body, parameters))) pruned.addOutput("", output);
  return inlineBody(builder, std::move(pruned).finish(), arguments);
}

Values simplifyIf(Rewriter& rewriter, const Node& node, const op::If& choice) {
  const Values arguments(node.operands.begin() + 1, node.operands.end());
  if (const std::optional<bool> condition = knownCondition(node.operands[0])) {
    return inlineBody(rewriter, *condition ? *choice.thenBranch : *choice.elseBranch, arguments);
  }
  const Mask used = usedResults(rewriter);
  Mask needed(arguments.size());
  markNeededInputs(*choice.thenBranch, used, needed);
  markNeededInputs(*choice.elseBranch, used, needed);
  if (std::ranges::count(used, false) == 0 && !hasNeedlessParameters(arguments, needed)) return {};
  const auto copyOf = [&](const Graph& body) {
    return [&](GraphBuilder& branch) { return inlineOutputs(branch, body, used, arguments); };
  };
  return inPlaceOf(node, used,
                   rewriter.branch(node.operands[0], copyOf(*choice.thenBranch), copyOf(*choice.elseBranch)));
}

Values withoutTrips(Rewriter& rewriter, const Node& node, const op::Loop& loop) {
  Values results(node.operands.begin(), node.operands.begin() + loop.carried);
  for (const TensorType& type : std::span(node.results).subspan(loop.carried)) results.push_back(zeros(rewriter, type));
  return results;
}

Values inlineOneTrip(Rewriter& rewriter, const Node& node, const op::Loop& loop) {
  Values arguments = node.operands;
  arguments.insert(arguments.begin(), rewriter.constant(Scalar::ofInteger(DType::I32, 0)));
  Values results = inlineBody(rewriter, *loop.body, arguments);
  for (size_t i = loop.carried; i < results.size(); ++i)
    results[i] = rewriter.reshape(results[i], node.results[i].shape);
  return results;
}

/// Whether carried value `i` is the same on every trip.
bool isSteady(const Node& node, const op::Loop& loop, int i) {
  const Value next = loop.body->outputs[i].value;
  const Tensor* first = node.operands[i].constant();
  return next == loop.body->inputs[i + 1].value || (first && next.constant() && *first == *next.constant());
}

/// The results that the loop must still compute: those that are used, and the carried values that they depend on.
Mask keptResults(const Node& node, const op::Loop& loop, Mask kept, Mask& neededInputs) {
  for (Mask before; before != kept;) {
    before = kept;
    markNeededInputs(*loop.body, kept, neededInputs);
    for (int i = 0; i < loop.carried; ++i) kept[i] = (kept[i] || neededInputs[i + 1]) && !isSteady(node, loop, i);
  }
  return kept;
}

Values simplifyLoop(Rewriter& rewriter, const Node& node, const op::Loop& loop) {
  const std::optional<bool> starts = loop.conditional ? knownCondition(node.operands[0]) : true;
  if (loop.trips == 0 || starts == false) return withoutTrips(rewriter, node, loop);
  if (loop.trips == 1 && starts == true) return inlineOneTrip(rewriter, node, loop);
  const bool conditional = loop.conditional && !(starts == true && isSteady(node, loop, 0));
  // A condition that is steady but unknown still has to be carried.
  if (conditional && isSteady(node, loop, 0)) return {};

  Mask used = usedResults(rewriter);
  if (conditional) used[0] = true;
  Mask needed(loop.body->inputs.size());
  const Mask kept = keptResults(node, loop, used, needed);
  const Values first(node.operands.begin(), node.operands.begin() + loop.carried);
  const Values invariants(node.operands.begin() + loop.carried, node.operands.end());
  if (std::ranges::count(kept, false) == 0 &&
      !hasNeedlessParameters(invariants, {needed.begin() + 1 + loop.carried, needed.end()}))
    return {};

  const Values computed = rewriter.loop(
      loop.trips, conditional, only(kept, first), [&](GraphBuilder& body, Value trip, const Values& carried) {
        Values arguments{trip};
        auto next = carried.begin();
        for (int i = 0; i < std::ssize(node.operands); ++i)
          arguments.push_back(i < loop.carried && kept[i] ? *next++ : node.operands[i]);
        return inlineOutputs(body, *loop.body, kept, arguments);
      });
  Values results = inPlaceOf(node, kept, computed);
  for (int i = 0; i < loop.carried; ++i) {
    if (!kept[i]) results[i] = first[i];
  }
  return results;
}

}  // namespace

Graph simplifyControlFlow(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* choice = node.as<op::If>()) return simplifyIf(rewriter, node, *choice);
    if (const auto* loop = node.as<op::Loop>()) return simplifyLoop(rewriter, node, *loop);
    return {};
  });
}

}  // namespace ingot::passes
