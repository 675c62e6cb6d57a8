#include "optimize/passes/slide_states.h"

#include <algorithm>

#include "graph/slide.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

/// How a model drops a state's oldest rows, and appends a block.
struct Shifting {
  /// Its operands are the state or what is kept of it, and the block.
  const Node* concat = nullptr;
  const Node* next = nullptr;
  int axis = 0;
  int64_t kept = 0;
  int64_t block = 0;

  bool slicesFirst() const { return concat == next; }
};

/// Whether a value is all but the first `dropped` rows of its source.
bool dropsRows(Value value, int axis, int64_t dropped) {
  const auto* slice = madeBy<op::Slice>(value);
  if (!slice || slice->steps != Dims(value.rank(), 1)) return false;
  Shape shape = value.shape();
  shape[axis] += dropped;
  return slice->starts[axis] == dropped && shape == sourceOf(value).shape();
}

std::optional<Shifting> shiftingOf(const State& state) {
  const Value joined = madeBy<op::Slice>(state.next) ? sourceOf(state.next) : state.next;
  const auto* concat = madeBy<op::Concat>(joined);
  if (!concat || joined.node->operands.size() != 2 || state.next.type().elements() == 0) return std::nullopt;
  const int axis = concat->axis;
  const Shifting shifting{joined.node, state.next.node, axis, state.next.shape()[axis],
                          joined.node->operands[1].shape()[axis]};
  const Value sliced = shifting.slicesFirst() ? sourceOf(joined) : state.next;
  if (shifting.block == 0 || !dropsRows(sliced, axis, shifting.block)) return std::nullopt;
  return sourceOf(shifting.slicesFirst() ? sliced : joined) == state.current ? std::optional(shifting) : std::nullopt;
}

/// A dilated convolution that alone reads a concatenation, through transposes and reshapes of unit axes.
struct SparseReader {
  /// In order, with the axis that each one's result has the rows along; the convolution is the last.
  std::vector<std::pair<const Node*, int>> path;
  SparseTaps taps;
};

std::optional<int> axisAfter(const Node& node, int axis) {
  if (const auto* transpose = node.as<op::Transpose>()) return invertPermutation(transpose->permutation)[axis];
  if (!node.as<op::Reshape>()) return std::nullopt;
  const Shape& from = node.operands[0].shape();
  const Shape& to = node.results[0].shape;
  const int64_t outer = elementCount({from.begin(), from.begin() + axis});
  for (int i = 0; i < std::ssize(to); ++i) {
    if (to[i] == from[axis] && elementCount({to.begin(), to.begin() + i}) == outer) return i;
  }
  return std::nullopt;
}

std::optional<SparseReader> sparseReaderOf(const Shifting& shifting, const Uses& uses, bool copiesAnyway) {
  if (shifting.slicesFirst() || uses.count(shifting.concat->result()) != 2 || uses.escapes(*shifting.concat))
    return std::nullopt;
  SparseReader reader;
  const Node* last = shifting.concat;
  const Node* node = uses.users(*last)[uses.users(*last)[0] == shifting.next ? 1 : 0];
  int axis = shifting.axis;
  for (; !node->as<op::Conv>(); last = node, node = uses.users(*node)[0]) {
    const std::optional<int> after = axisAfter(*node, axis);
    if (!after || uses.count(node->result()) != 1 || uses.escapes(*node)) return std::nullopt;
    reader.path.emplace_back(node, axis = *after);
  }
  if (node->operands[0].node != last || (axis != 1 && axis != 2)) return std::nullopt;
  const WindowAxis& window = node->as<op::Conv>()->window[axis - 1];
  const std::optional<SparseTaps> taps = sparseTaps(window, node->results[0].shape[axis], copiesAnyway);
  if (!taps || window.before > 0 || window.after > 0) return std::nullopt;
  reader.path.emplace_back(node, axis);
  reader.taps = *taps;
  return reader;
}

/// What becomes of one state.
struct SlidePlan {
  Shifting shifting;
  op::Slide slide;
  std::optional<SparseReader> reader;
  // In the new graph:
  Value next;
  Value pieces;
};

std::optional<SlidePlan> planFor(const State& state, const Uses& uses, bool wantsRing) {
  const std::optional<Shifting> shifting = shiftingOf(state);
  if (!shifting) return std::nullopt;
  const auto [concat, next, axis, kept, block] = *shifting;
  const Shape& shape = state.current.shape();
  const bool isPrivate = uses.count(state.current) == 1 && uses.count(concat->operands[0]) == 1;
  const bool nextIsRead = uses.count(state.next) > 1;
  const bool nextEscapesOnce = uses.count(state.next) == std::ssize(uses.users(*next)) + 1;
  const bool windowIsRead = shifting->slicesFirst() ? nextIsRead : uses.count(concat->result()) > 1;
  if (!nextEscapesOnce || (nextIsRead && !(shifting->slicesFirst() && isPrivate))) return std::nullopt;

  SlidePlan plan{*shifting, {.axis = axis}};
  op::Slide& slide = plan.slide;
  const bool rowsAreDense = elementCount({shape.begin(), shape.begin() + axis}) == 1;
  if (isPrivate && windowIsRead && (wantsRing || (rowsAreDense && !shifting->slicesFirst()))) {
    slide.starts = {shifting->slicesFirst() ? block : 0};
    slide.rows = concat->results[0].shape[axis];
    if (!wantsRing) return plan;
    plan.reader = sparseReaderOf(*shifting, uses, isInteger(state.current.dtype()));
    if (plan.reader) std::tie(slide.starts, slide.rows) = std::tie(plan.reader->taps.starts, plan.reader->taps.rows);
    const int rank = state.current.rank();
    slide.ring = {block, slide.rows, rowsAreDense ? identityPermutation(rank) : rowsFirst(rank, axis)};
    return plan;
  }
  if (kept <= block) return std::nullopt;
  plan.reader = sparseReaderOf(*shifting, uses, /*copiesAnyway=*/true);
  return plan;
}

Replacement addSlide(Rewriter& rewriter, const Node& concat, SlidePlan& plan) {
  const Value past = plan.shifting.slicesFirst() ? sourceOf(concat.operands[0]) : concat.operands[0];
  const Node& slide = rewriter.add(plan.slide, {past, concat.operands[1]});
  plan.next = slide.result(0);
  if (plan.slide.starts.empty() && plan.reader) {
    Values pieces;
    for (const int64_t start : plan.reader->taps.starts)
      pieces.push_back(rewriter.sliceAxis(concat.result(), plan.slide.axis, start, plan.reader->taps.rows));
    plan.pieces = rewriter.concat(pieces, plan.slide.axis);
  } else if (plan.reader) {
    plan.pieces = slide.result(1);
  } else if (!plan.slide.starts.empty()) {
    return slide.result(1);
  }
  return plan.shifting.slicesFirst() ? plan.next : Value();
}

Value convolvePieces(Rewriter& rewriter, const Node& node, const SlidePlan& plan) {
  const auto& [path, taps] = *plan.reader;
  Value x = plan.pieces;
  for (const auto& [move, axis] : std::span(path).first(path.size() - 1)) {
    Shape shape = move->results[0].shape;
    shape[axis] = std::ssize(taps.starts) * taps.rows;
    x = move->as<op::Reshape>() ? rewriter.reshape(x, shape) : rewriter.add(move->op, {x}).result();
  }
  op::Conv conv = *node.as<op::Conv>();
  conv.window[path.back().second - 1] = taps.window;
  Values operands = node.operands;
  operands[0] = x;
  return rewriter.add(conv, operands).result();
}

Graph slideStatesOf(const Graph& graph, bool wantsRings) {
  if (graph.states.empty()) return graph;
  const Uses uses(graph);
  std::unordered_map<const Node*, std::shared_ptr<SlidePlan>> plans;
  for (const State& state : graph.states) {
    std::optional<SlidePlan> found = planFor(state, uses, wantsRings);
    if (!found) continue;
    const auto plan = std::make_shared<SlidePlan>(std::move(*found));
    plans[plan->shifting.concat] = plans[plan->shifting.next] = plan;
    if (plan->reader) plans[plan->reader->path.back().first] = plan;
  }
  if (plans.empty()) return graph;

  Graph result = rewrite(graph, uses, [&](Rewriter& rewriter, const Node& node) -> Replacement {
    const auto found = plans.find(&rewriter.original());
    if (found == plans.end()) return {};
    SlidePlan& plan = *found->second;
    if (found->first == plan.shifting.concat) return addSlide(rewriter, node, plan);
    return found->first == plan.shifting.next ? plan.next : convolvePieces(rewriter, node, plan);
  });
  // Where the model slices first, the state has so far been given what the readers get.
  for (State& state : result.states) {
    if (madeBy<op::Slide>(state.next) && sourceOf(state.next) == state.current) state.next.index = 0;
  }
  return result;
}

}  // namespace

Graph slideStates(const Graph& graph) { return slideStatesOf(graph, false); }
Graph slideStatesIntoRings(const Graph& graph) { return slideStatesOf(graph, true); }

}  // namespace ingot::passes
