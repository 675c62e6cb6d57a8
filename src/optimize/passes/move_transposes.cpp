// An order lists a tensor's axes as they lie in memory. A tensor in another order than the plain one appears in the new
// graph as a transpose of what is stored; that transpose dies unless some user cannot do without it.
#include "optimize/passes/move_transposes.h"

#include <algorithm>

#include "optimize/reordering.h"
#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

Dims orderOf(Value value) {
  const auto* transpose = madeBy<op::Transpose>(value);
  return transpose ? invertPermutation(transpose->permutation) : identityPermutation(value.rank());
}

Value storedIn(GraphBuilder& builder, Value value, const Dims& order) {
  const auto* transpose = madeBy<op::Transpose>(value);
  return transpose ? builder.transpose(sourceOf(value), permute(transpose->permutation, order))
                   : builder.transpose(value, order);
}

/// The bytes that move when a tensor goes from one order to another.
int64_t bytesMoved(const TensorType& type, const Dims& from, const Dims& to) {
  return movesOnlyUnitAxes(permute(type.shape, from), permute(invertPermutation(from), to)) ? 0 : type.bytes();
}

/// For each node, the orders in which its users, and theirs, would like its result.
class Wishes {
 public:
  explicit Wishes(const Graph& graph) : tallies_(graph.nodes.size()) {
    for (const Port& output : graph.outputs) wishPlain(output.value);
    for (const State& state : graph.states) wishPlain(state.next);
    for (size_t id = graph.nodes.size(); id-- > 0;) passOn(*graph.nodes[id]);
  }

  /// The commonest. A wish for another order than the plain one is for a transpose to cancel, so it wins a tie.
  std::optional<Dims> of(const Node& node) const {
    const Wish* best = nullptr;
    for (const Wish& wish : tallies_[node.id]) {
      const bool winsTie = !movesOnlyUnitAxes(node.results[0].shape, wish.order);
      if (!best || wish.users > best->users || (wish.users == best->users && winsTie)) best = &wish;
    }
    return best ? std::optional(best->order) : std::nullopt;
  }

 private:
  struct Wish {
    Dims order;
    int users = 0;
  };

  void wishPlain(Value value) { wish(value, identityPermutation(value.rank()), 1); }

  void wish(Value value, const std::optional<Dims>& order, int users) {
    constexpr size_t mostOrders = 4;
    constexpr int mostUsers = 1 << 20;
    if (!order || value.index > 0 || std::ranges::count(value.shape(), 1) >= value.rank() - 1) return;
    std::vector<Wish>& tally = tallies_[value.node->id];
    const auto same = std::ranges::find(tally, *order, &Wish::order);
    if (same != tally.end()) {
      same->users = std::min(same->users + users, mostUsers);
    } else if (tally.size() < mostOrders) {
      tally.push_back({*order, users});
    }
  }

  void passOn(const Node& node) {
    const std::vector<Wish>& tally = tallies_[node.id];
    if (const auto* transpose = node.as<op::Transpose>()) {
      if (tally.empty()) wish(node.operands[0], transpose->permutation, 1);
      for (const auto& [order, users] : tally) wish(node.operands[0], permute(transpose->permutation, order), users);
    } else if (node.as<op::Reshape>()) {
      const Value x = node.operands[0];
      if (x.type().elements() == 0) return;
      for (const auto& [order, users] : tally) wish(x, carryOrder(node.results[0].shape, order, x.shape()), users);
    } else {
      const int reordered = countReorderedOperands(node);
      for (int i = 0; i < std::ssize(node.operands); ++i) {
        if (i >= reordered) {
          wishPlain(node.operands[i]);
        } else if (!node.as<op::Reduce>() && node.operands[i].rank() == node.results[0].rank()) {
          for (const auto& [order, users] : tally) wish(node.operands[i], order, users);
        }
      }
    }
  }

  std::vector<std::vector<Wish>> tallies_;
};

/// An order near `order` in which the axes that a reshape merges lie side by side. They join the longest of them.
Dims orderForMerging(const Shape& from, Dims order, const Shape& to) {
  for (const AxisGroup& group : groupAxes(from, to)) {
    const int64_t longest = std::ranges::max(group.from, {}, [&](int64_t axis) { return from[axis]; });
    std::erase_if(order, [&](int64_t axis) { return axis != longest && std::ranges::count(group.from, axis) != 0; });
    order.insert(order.erase(std::ranges::find(order, longest)), group.from.begin(), group.from.end());
  }
  return order;
}

Value moveAcrossReshape(Rewriter& rewriter, Value x, const Shape& shape, const std::optional<Dims>& wish) {
  if (!madeBy<op::Transpose>(x)) return {};
  Dims before = orderOf(x);
  std::optional<Dims> after = carryOrder(x.shape(), before, shape);
  if (!after) {
    // One transpose is needed anyway, so it may as well give the order that is wanted.
    const std::optional<Dims> wished = wish ? carryOrder(shape, *wish, x.shape()) : std::nullopt;
    before = wished ? *wished : orderForMerging(x.shape(), before, shape);
    after = carryOrder(x.shape(), before, shape);
  }
  if (wish && bytesMoved({x.dtype(), shape}, *after, *wish) == 0) after = wish;
  const Value stored = reshapeOnce(rewriter, storedIn(rewriter, x, before), permute(shape, *after));
  return rewriter.transpose(stored, invertPermutation(*after));
}

Dims cheapestOrder(const Node& node, std::span<const Value> operands, const std::optional<Dims>& wish) {
  const auto cost = [&](const Dims& order) {
    double bytes = wish ? static_cast<double>(bytesMoved(node.results[0], resultOrder(node, order), *wish)) : 0;
    for (Value operand : operands) {
      if (!operand.stored()) bytes += static_cast<double>(bytesMoved(operand.type(), orderOf(operand), order));
    }
    return bytes;
  };
  // A tie goes to the earlier candidate, so that a node stays next to the producer that it may be fused with.
  std::vector<Dims> candidates;
  const auto offer = [&](const Dims& order) {
    if (std::ranges::count(candidates, order) == 0) candidates.push_back(order);
  };
  for (Value operand : operands) {
    if (madeBy<op::Transpose>(operand) && operand.shape() == node.results[0].shape) offer(orderOf(operand));
  }
  for (Value operand : operands) {
    if (!operand.stored()) offer(orderOf(operand));
  }
  if (wish && std::ssize(*wish) == operands[0].rank()) offer(*wish);
  offer(identityPermutation(operands[0].rank()));
  return std::ranges::min(candidates, {}, cost);
}

Replacement reorder(Rewriter& rewriter, const Node& node, const std::optional<Dims>& wish) {
  const int count = countReorderedOperands(node);
  if (count == 0) return {};
  const Dims order = cheapestOrder(node, std::span(node.operands).first(count), wish);
  if (std::ranges::is_sorted(order)) return {};
  Values operands = node.operands;
  for (Value& operand : std::span(operands).first(count)) operand = storedIn(rewriter, operand, order);
  Values results = rewriter.add(reordered(node.op, order), std::move(operands)).allResults();
  for (Value& result : results) result = rewriter.transpose(result, invertPermutation(resultOrder(node, order)));
  return results;
}

Replacement reshapeUnitTranspose(Rewriter& rewriter, const Node& node) {
  const auto* transpose = node.as<op::Transpose>();
  if (!transpose || !movesOnlyUnitAxes(node.operands[0].shape(), transpose->permutation)) return {};
  return reshapeOnce(rewriter, node.operands[0], node.results[0].shape);
}

}  // namespace

Graph moveTransposes(const Graph& graph) {
  const Wishes wishes(graph);
  const Graph moved = rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> Replacement {
    if (node.results[0].elements() == 0) return {};
    const std::optional<Dims> wish = wishes.of(rewriter.original());
    if (const auto* transpose = node.as<op::Transpose>())
      return storedIn(rewriter, node.operands[0], transpose->permutation);
    if (const auto* reshape = node.as<op::Reshape>())
      return moveAcrossReshape(rewriter, node.operands[0], reshape->shape, wish);
    return reorder(rewriter, node, wish);
  });
  return rewrite(moved, reshapeUnitTranspose);
}

}  // namespace ingot::passes
