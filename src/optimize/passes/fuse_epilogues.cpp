#include "optimize/passes/fuse_epilogues.h"

#include "optimize/formula.h"
#include "optimize/fusion_limits.h"

namespace ingot::passes {
namespace {

Value lastSoleProducer(const Rewriter& rewriter, const Node& map) {
  Value last;
  for (Value operand : map.operands) {
    if (!epilogueOf(operand.node->op) || rewriter.isShared(operand) || operand.shape() != map.results[0].shape)
      continue;
    if (!last || operand.node->id > last.node->id) last = operand;
  }
  return last;
}

Value fuse(Rewriter& rewriter, const Node& node, bool mayWiden) {
  const Value producer = node.as<op::Map>() ? lastSoleProducer(rewriter, node) : Value();
  if (!producer || (!mayWiden && node.results[0].bytes() > producer.type().bytes())) return {};
  Formula fused = Formula::of(*producer.node);
  std::vector<Expr> arguments;
  for (Value operand : node.operands)
    arguments.push_back(operand == producer ? fused.expr : fused.argumentFor(operand));
  const Expr& body = node.as<op::Map>()->body;
  if (!hasPlainEpilogue(*producer.node) && (countOperations(fused.expr) + countOperations(body) > maxFusedOperations ||
                                            fused.arguments.size() > maxFusedArguments)) {
    return {};
  }
  fused.expr = substitute(body, arguments);
  rewriter.absorb(*producer.node);
  return withFormula(rewriter, *producer.node, fused);
}

}  // namespace

Graph fuseEpilogues(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) { return fuse(rewriter, node, true); });
}

Graph fuseNarrowingEpilogues(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) { return fuse(rewriter, node, false); });
}

}  // namespace ingot::passes
