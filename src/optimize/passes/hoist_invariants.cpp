#include "optimize/passes/hoist_invariants.h"

#include <algorithm>

#include "optimize/bodies.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

bool mayRunEarly(const Node& node, const op::Loop& loop) {
  if (node.as<op::Input>() || callsApplication(node)) return false;
  if (node.as<op::Constant>()) return true;
  // It tells the nodes after it where to stop.
  if (node.as<op::Mask>()) return false;
  // An index out of range must not fail an inference in which the loop never starts.
  const bool mayFail = node.as<op::Gather>() || node.as<op::Scatter>() || node.as<op::Append>() ||
                       node.as<op::Loop>() || node.as<op::If>();
  if (mayFail && loop.conditional) return false;
  int64_t growth = 0;
  for (const TensorType& result : node.results) growth += result.bytes();
  for (const Value operand : node.operands) growth -= operand.type().bytes();
  return growth <= 0;
}

Replacement hoistFromLoop(Rewriter& rewriter, const Node& node) {
  const auto* loop = node.as<op::Loop>();
  if (!loop || loop->trips < 2) return {};
  const Graph& body = *loop->body;

  // What stands for each node of the body; nothing for those that have yet to be copied.
  std::vector<Values> copies(body.nodes.size());
  const auto copyOf = [&](Value value) { return copies[value.node->id][value.index]; };
  const auto isCopied = [&](Value value) { return !copies[value.node->id].empty(); };
  const auto copy = [&](GraphBuilder& builder, const Node& inner) {
    Values operands;
    for (const Value operand : inner.operands) operands.push_back(copyOf(operand));
    builder.setSources(inner.sources);
    copies[inner.id] = builder.add(inner.op, std::move(operands)).allResults();
  };
  const auto bindInput = [&](size_t index, Value value) { copies[body.inputs[index].value.node->id] = {value}; };

  for (size_t i = loop->carried; i < node.operands.size(); ++i) bindInput(1 + i, node.operands[i]);
  bool hoisted = false;
  for (const auto& inner : body.nodes) {
    if (!mayRunEarly(*inner, *loop) || !std::ranges::all_of(inner->operands, isCopied)) continue;
    copy(rewriter, *inner);
    hoisted = hoisted || !inner->operands.empty();
  }
  if (!hoisted) return {};

  rewriter.setSources(node.sources);
  const Values first(node.operands.begin(), node.operands.begin() + loop->carried);
  return rewriter.loop(loop->trips, loop->conditional, first,
                       [&](GraphBuilder& rest, Value trip, const Values& carried) {
                         bindInput(0, trip);
                         for (size_t i = 0; i < carried.size(); ++i) bindInput(1 + i, carried[i]);
                         for (const auto& inner : body.nodes) {
                           if (copies[inner->id].empty()) copy(rest, *inner);
                         }
                         Values outputs;
                         for (const Port& output : body.outputs) outputs.push_back(copyOf(output.value));
                         return outputs;
                       });
}

}  // namespace

Graph hoistInvariants(const Graph& graph) { return rewrite(graph, hoistFromLoop); }

}  // namespace ingot::passes
