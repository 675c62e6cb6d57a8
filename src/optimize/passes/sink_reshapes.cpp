#include "optimize/passes/sink_reshapes.h"

#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// The last value, before any reshape, that the map reads in full and could be fused with.
Value lastProducer(const Node& map) {
  Value last;
  for (Value operand : map.operands) {
    if (operand.shape() != map.results[0].shape) continue;
    operand = skipReshape(operand);
    if (expressionOf(operand.node->op) && (!last || operand.node->id > last.node->id)) last = operand;
  }
  return last;
}

/// The map in another shape. The maps that feed only it come along, `depth` levels up, so that they stay next to it.
Value inShape(Rewriter& rewriter, const Node& map, const Shape& shape, int depth) {
  std::optional<Formula> body = carryFormula(rewriter, Formula::of(map), map.results[0].shape, shape);
  if (!body) return {};
  for (size_t i = 0; i < map.operands.size() && depth > 0; ++i) {
    const Value operand = map.operands[i];
    if (!madeBy<op::Map>(operand) || rewriter.isShared(operand) || operand.shape() != map.results[0].shape) continue;
    if (const Value moved = inShape(rewriter, *operand.node, shape, depth - 1)) body->arguments[i] = moved;
  }
  rewriter.setSources(map.sources);
  return addMap(rewriter, *body, shape);
}

Replacement sinkReshape(Rewriter& rewriter, const Node& node) {
  const Shape& shape = node.results[0].shape;
  if (node.as<op::Reshape>())
    return madeBy<op::Reshape>(node.operands[0]) ? reshapeOnce(rewriter, node.operands[0], shape) : Value();
  const Value producer = node.as<op::Map>() ? lastProducer(node) : Value();
  if (!producer || producer.shape() == shape) return {};
  constexpr int depth = 4;
  const Value moved = inShape(rewriter, node, producer.shape(), depth);
  return moved ? rewriter.reshape(moved, shape) : Value();
}

Replacement sinkReshapeOfBroadcast(Rewriter& rewriter, const Node& node) {
  if (!node.as<op::Map>()) return {};
  const Shape& shape = node.results[0].shape;
  for (Value operand : node.operands) {
    if (operand.shape() != shape || !madeBy<op::Reshape>(operand) || !madeBy<op::Broadcast>(sourceOf(operand)))
      continue;
    if (const Value moved = inShape(rewriter, node, sourceOf(operand).shape(), 0))
      return rewriter.reshape(moved, shape);
  }
  return {};
}

}  // namespace

Graph sinkReshapes(const Graph& graph) { return rewrite(graph, sinkReshape); }
Graph sinkReshapesOfBroadcasts(const Graph& graph) { return rewrite(graph, sinkReshapeOfBroadcast); }

}  // namespace ingot::passes
