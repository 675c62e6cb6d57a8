#include "schedule/demand.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "graph/axis_groups.h"
#include "kernels/bounded/reach.h"

namespace ingot {
namespace {

std::vector<Value> lengthsOf(const Node& node) {
  if (node.as<op::Mask>()) return {node.operands[1]};
  if (node.as<op::Append>()) return {node.operands[1], node.operands[3]};
  if (node.as<op::Scatter>() && node.operands.size() > 3) return {node.operands[3]};
  return {};
}

Prefixes beforeReshape(const Shape& from, const Shape& to, const Prefixes& wanted) {
  Prefixes prefixes = allOf(from);
  for (const AxisGroup& group : groupAxes(from, to)) {
    const auto strideOfFirst = [](const Shape& shape, const Dims& axes) {
      return elementCount(permute(shape, axes)) / shape[axes[0]];
    };
    prefixes[group.from[0]] =
        wanted[group.to[0]].times(strideOfFirst(to, group.to)).over(strideOfFirst(from, group.from));
  }
  return prefixes;
}

/// Beyond `length`, a value has nothing but `fill` along an axis.
struct Support {
  Value length;
  Scalar fill;
};

/// The axis of a view's operand that has the same elements; -1 if there is none.
int axisBeforeView(const Node& node, int axis) {
  if (const auto* transpose = node.as<op::Transpose>()) return static_cast<int>(transpose->permutation[axis]);
  if (const auto* slice = node.as<op::Slice>()) return slice->starts[axis] == 0 && slice->steps[axis] == 1 ? axis : -1;
  if (!node.as<op::Reshape>()) return -1;
  for (const auto& [from, to] : groupAxes(node.operands[0].shape(), node.results[0].shape)) {
    if (to == Dims{axis} && from.size() == 1) return static_cast<int>(from[0]);
  }
  return -1;
}

std::optional<Support> supportOf(Value x, int axis) {
  const auto* mask = x.node->as<op::Mask>();
  if (!mask) {
    const int earlier = axisBeforeView(*x.node, axis);
    return earlier < 0 ? std::nullopt : supportOf(x.node->operands[0], earlier);
  }
  if (mask->axis == axis) return mask->fill ? std::optional(Support{x.node->operands[1], *mask->fill}) : std::nullopt;
  const std::optional<Support> inner = supportOf(x.node->operands[0], axis);
  return inner && mask->fill.value_or(inner->fill) == inner->fill ? inner : std::nullopt;
}

/// Along the axes that the node combines, the part of its first operand beyond which nothing counts.
Prefixes combinedBy(const Node& node, const Prefixes& wanted) {
  const Value x = node.operands[0];
  Prefixes prefixes = allOf(x.shape());
  const auto stopAt = [&](int axis, Scalar neutral, const Prefix& atLeast) {
    const std::optional<Support> support = supportOf(x, axis);
    if (!support || support->fill.to(neutral.dtype()) != neutral) return;
    prefixes[axis] = Prefix::of(support->length);
    prefixes[axis].include(atLeast);
  };
  if (const auto* reduce = node.as<op::Reduce>()) {
    for (const int64_t axis : reduce->axes)
      stopAt(static_cast<int>(axis), identityOf(reduce->combiner, reduce->accumulator), {});
  } else if (const auto* softmax = node.as<op::Softmax>()) {
    stopAt(softmax->axis, Scalar::lowest(x.dtype()), wanted[softmax->axis]);
  } else if (const auto* topK = node.as<op::TopK>()) {
    stopAt(topK->axis, worstOf(*topK, x.dtype()), wanted[topK->axis]);
  } else if (const auto* cumulate = node.as<op::Cumulate>()) {
    prefixes[cumulate->axis] = wanted[cumulate->axis];
  } else if (const auto* matmul = node.as<op::MatMul>()) {
    const std::optional<Support> right = supportOf(node.operands[1], x.rank() - 2);
    if (!right || right->fill != Scalar::ofInteger(right->fill.dtype(), matmul->product.filterZero)) return prefixes;
    stopAt(x.rank() - 1, Scalar::ofInteger(x.dtype(), matmul->product.inputZero), Prefix::of(right->length));
  }
  return prefixes;
}

/// A kernel computes all of an axis unless its prefix varies.
Prefixes asComputed(Prefixes prefixes, const Shape& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!prefixes[axis].varies(shape[axis])) prefixes[axis] = {shape[axis]};
  }
  return prefixes;
}

}  // namespace

std::vector<const Node*> withLengthsFirst(std::vector<const Node*> order) {
  constexpr int64_t mostElements = 16;
  std::unordered_set<const Node*> early;
  const auto hasten = [&](const std::vector<Value>& values) {
    for (const Value x : values) {
      if (x.node->results.size() == 1 && x.type().elements() <= mostElements) early.insert(x.node);
    }
  };
  for (const Node* node : order | std::views::reverse) hasten(early.contains(node) ? node->operands : lengthsOf(*node));
  if (early.empty()) return order;

  // Each follows the last of the others that it depends on.
  std::unordered_map<const Node*, size_t> moments;
  for (size_t position = 0; position < order.size(); ++position) {
    size_t moment = early.contains(order[position]) ? 0 : position + 1;
    for (const Value operand : order[position]->operands) moment = std::max(moment, moments.at(operand.node));
    moments[order[position]] = moment;
  }
  std::ranges::stable_sort(order, {}, [&](const Node* node) { return moments.at(node); });
  return order;
}

Demand::Demand(const Graph& graph, std::span<const Node* const> order) {
  if (std::ranges::all_of(order, [](const Node* node) { return lengthsOf(*node).empty(); })) return;
  for (const Node* node : order) positions_.emplace(node, positions_.size());
  for (const Port& output : graph.outputs) read(output.value, allOf(output.value.shape()));
  for (const State& state : graph.states) read(state.next, allOf(state.next.shape()));
  for (const Node* node : order | std::views::reverse) visit(*node);
}

Prefixes Demand::of(Value value) const {
  const auto found = read_.find(value);
  return found == read_.end() ? allOf(value.shape()) : found->second;
}

const Workload* Demand::workloadOf(const Node& node) const {
  const auto found = workloads_.find(&node);
  return found == workloads_.end() ? nullptr : &found->second;
}

void Demand::read(Value value, const Prefixes& prefixes) {
  Prefixes& known = read_.try_emplace(value, prefixes.size()).first->second;
  for (size_t axis = 0; axis < known.size(); ++axis) known[axis].include(prefixes[axis]);
}

Prefixes Demand::knownTo(const Node& node) const {
  const Shape& shape = node.results[0].shape;
  Prefixes prefixes(shape.size());
  for (const Value result : node.allResults()) {
    for (size_t axis = 0; read_.contains(result) && axis < shape.size(); ++axis)
      prefixes[axis].include(read_.at(result)[axis]);
  }
  const auto comesLater = [&](const Prefix::Term& term) {
    return positions_.at(term.length.node) >= positions_.at(&node);
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::any_of(prefixes[axis].terms, comesLater)) prefixes[axis] = {shape[axis]};
  }
  return asComputed(std::move(prefixes), shape);
}

void Demand::visit(const Node& node) {
  if (node.operands.empty()) return;
  const auto differs = [&](const TensorType& result) { return result.shape != node.results[0].shape; };
  if (node.results[0].elements() == 0 || std::ranges::any_of(node.results, differs)) {
    for (const Value operand : node.operands) read(operand, allOf(operand.shape()));
  } else if (const auto* mask = node.as<op::Mask>()) {
    passThroughMask(node, *mask);
  } else if (const auto* append = node.as<op::Append>()) {
    passThroughAppend(node, append->axis);
  } else if (!passThroughMovement(node)) {
    passThroughKernel(node);
  }
}

bool Demand::passThroughMovement(const Node& node) {
  const Value x = node.operands[0];
  Prefixes prefixes = of(node.result());
  if (node.as<op::Reshape>()) {
    prefixes = beforeReshape(x.shape(), node.results[0].shape, prefixes);
  } else if (const auto* transpose = node.as<op::Transpose>()) {
    const Prefixes wanted = prefixes;
    for (int axis = 0; axis < x.rank(); ++axis) prefixes[transpose->permutation[axis]] = wanted[axis];
  } else if (const auto* slice = node.as<op::Slice>()) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t end = slice->starts[axis] + 1;
      const int64_t step = slice->steps[axis];
      prefixes[axis] = step > 0 ? prefixes[axis].times(step, end - step) : Prefix{end};
    }
  } else if (const auto* pad = node.as<op::Pad>()) {
    for (int axis = 0; axis < x.rank(); ++axis) prefixes[axis] = prefixes[axis].times(1, -pad->before[axis]);
  } else if (const auto* concat = node.as<op::Concat>()) {
    for (const Value part : node.operands) {
      read(part, prefixes);
      prefixes[concat->axis] = prefixes[concat->axis].times(1, -part.shape()[concat->axis]);
    }
    return true;
  } else if (!node.as<op::Broadcast>()) {
    return false;
  }
  read(x, prefixes);
  return true;
}

void Demand::passThroughMask(const Node& node, const op::Mask& mask) {
  const Prefix own = Prefix::of(node.operands[1]);
  Prefixes prefixes = of(node.result());
  if (mask.fill && (prefixes[mask.axis] != own || node.results[0].shape[mask.axis] == 1)) {
    prefixes = workloads_.emplace(&node, Workload{knownTo(node)}).first->second.results;
  } else {
    // A copy of it need go no further.
    read_.at(node.result())[mask.axis] = own;
  }
  prefixes[mask.axis] = own;
  read(node.operands[0], prefixes);
}

void Demand::passThroughAppend(const Node& node, int axis) {
  Prefixes prefixes = knownTo(node);
  prefixes[axis] = {node.results[0].shape[axis]};
  workloads_.emplace(&node, Workload{prefixes});
  for (const size_t part : {0, 2}) {
    prefixes[axis] = Prefix::of(node.operands[part + 1]);
    read(node.operands[part], prefixes);
  }
}

void Demand::passThroughKernel(const Node& node) {
  const Shape& shape = node.results[0].shape;
  const Shape& first = node.operands[0].shape();
  Workload workload{knownTo(node)};
  workload.combined = asComputed(combinedBy(node, workload.results), first);

  std::vector<Prefixes> operands{workload.combined};
  for (const Value operand : std::span(node.operands).subspan(1)) operands.push_back(allOf(operand.shape()));
  if (node.as<op::MatMul>()) operands[1][first.size() - 2] = workload.combined.back();
  if (node.as<op::Scatter>() && node.operands.size() > 3)
    operands[1][0] = operands[2][0] = Prefix::of(node.operands[3]);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Prefix& wanted = workload.results[axis];
    const std::optional<Reaches> reaches = wanted.varies(shape[axis]) ? reachesAlong(node, axis) : std::nullopt;
    if (!reaches) wanted = {shape[axis]};
    for (size_t i = 0; reaches && i < operands.size(); ++i) {
      if (const auto& reach = (*reaches)[i])
        operands[i][reach->axis] = wanted.times(reach->stride, reach->span - reach->stride);
    }
  }
  for (size_t i = 0; i < operands.size(); ++i) read(node.operands[i], operands[i]);
  if (anyVaries(workload.results, shape) || anyVaries(workload.combined, first))
    workloads_.emplace(&node, std::move(workload));
}

}  // namespace ingot
