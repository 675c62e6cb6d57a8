#include "graph/slide.h"

#include <algorithm>

#include "graph/walks.h"

namespace ingot {

GraphBuilder::Values expandSlide(GraphBuilder& builder, const op::Slide& slide, std::span<const Value> operands) {
  const int axis = slide.axis;
  const int64_t kept = operands[0].shape()[axis];
  const int64_t block = operands[1].shape()[axis];
  const Value all = builder.concat({operands[0], operands[1]}, axis);
  GraphBuilder::Values results;
  if (operands.size() == 2) {
    results.push_back(builder.sliceAxis(all, axis, block, kept));
  } else {
    const auto moved = [&](const Expr& row, const Expr& count) { return row + clamp(count, 0, block); };
    results.push_back(
        builder.gather(all, builder.map(moved, builder.iota({DType::I32, {kept}}, 0), operands[2]), axis));
  }
  GraphBuilder::Values pieces;
  for (const int64_t start : slide.starts) pieces.push_back(builder.sliceAxis(all, axis, start, slide.rows));
  if (!pieces.empty()) results.push_back(builder.concat(pieces, axis));
  return results;
}

std::string_view misuseOfSlides(const Graph& graph) {
  for (const auto& node : graph.nodes) {
    if (!node->as<op::Slide>()) continue;
    const auto state = std::ranges::find(graph.states, node->operands[0], &State::current);
    if (state == graph.states.end() || state->next != node->result(0))
      return "a slide must update the state that it takes";
    const bool givesPieces = node->results.size() > 1;
    const bool nextIsRead = countUses(graph, state->next) > 1;
    if (givesPieces && nextIsRead) return "a slide gives other nodes either pieces or the next state";
    if ((givesPieces || nextIsRead) && countUses(graph, state->current) > 1)
      return "a slide that is read must be the only reader of its state";
  }
  return {};
}

std::optional<SparseTaps> sparseTaps(const WindowAxis& window, int64_t outputs, bool copiesAnyway) {
  constexpr int64_t mostPieces = 64;
  const int64_t piece = (outputs - 1) * window.stride + 1;
  const int64_t spanned = piece + window.span() - 1;
  if (window.size > mostPieces || window.size * piece * (copiesAnyway ? 1 : 2) >= spanned) return std::nullopt;
  SparseTaps taps{.rows = piece, .window = {.size = window.size, .stride = window.stride, .dilation = piece}};
  for (int64_t tap = 0; tap < window.size; ++tap) taps.starts.push_back(tap * window.dilation);
  return taps;
}

Dims rowsFirst(int rank, int axis) {
  Dims order = identityPermutation(rank);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  if (rank == 4 && axis >= 2) std::swap(order[2], order[3]);
  return order;
}

}  // namespace ingot
