#include "optimize/passes/keep_float16.h"

#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

bool onlyRearranges(const Node& node) {
  return node.as<op::Reshape>() || node.as<op::Transpose>() || node.as<op::Slice>();
}

/// The float16 weights of which `x` is the cast to float32, or null.
Value narrowWeightsOf(Value x) {
  const auto* map = madeBy<op::Map>(x);
  if (!map || x.node->operands.size() != 1 ||
      !sameStructure(map->body, cast(DType::F32, Expr::argument(0, DType::F16))))
    return {};
  Value source = sourceOf(x);
  while (onlyRearranges(*source.node)) source = sourceOf(source);
  return source.stored() ? sourceOf(x) : Value();
}

}  // namespace

Graph keepFloat16(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    const bool multiplies = node.as<op::Conv>() || node.as<op::MatMul>();
    if (!multiplies && !onlyRearranges(node) && !node.as<op::Gather>()) return {};
    Values operands = node.operands;
    Value& weights = operands[multiplies ? 1 : 0];
    weights = narrowWeightsOf(weights);
    if (!weights) return {};
    return rewriter.cast(rewriter.add(node.op, operands).result(), node.results[0].dtype);
  });
}

}  // namespace ingot::passes
