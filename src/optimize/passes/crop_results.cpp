#include "optimize/passes/crop_results.h"

#include <algorithm>
#include <optional>

#include "optimize/reshaping.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

/// How to compute a box of a node's result: by this primitive, from these boxes of its operands.
struct Cropped {
  Op op;
  Box result;
  std::vector<Box> operands;
};

/// Each `crop` starts from the whole node, and narrows the axes that its primitive lets it.
class Cropper {
 public:
  Cropper(const Node& node, const Box& wanted)
      : node_(node), wanted_(wanted), cropped_{node.op, Box::around(node.results[0].shape), {}} {
    for (const Value operand : node.operands) cropped_.operands.push_back(Box::around(operand.shape()));
  }

  Cropped run() && {
    std::visit([&](auto& op) { crop(op); }, cropped_.op);
    return std::move(cropped_);
  }

 private:
  int rank() const { return node_.results[0].rank(); }
  bool isNarrowed(int64_t axis) const { return wanted_.shape[axis] < node_.results[0].shape[axis]; }

  void take(Box& box, int64_t axis, int64_t ofResult) const {
    box.starts[axis] = wanted_.starts[ofResult];
    box.shape[axis] = wanted_.shape[ofResult];
  }

  /// The operands from `first` on have the result's extent along the axis, or broadcast to it.
  void cropAlike(int axis, size_t first = 0) {
    take(cropped_.result, axis, axis);
    for (size_t i = first; i < node_.operands.size(); ++i) {
      if (node_.operands[i].shape()[axis] != 1) take(cropped_.operands[i], axis, axis);
    }
  }

  void cropAllBut(const Dims& whole) {
    for (int axis = 0; axis < rank(); ++axis) {
      if (std::ranges::count(whole, axis) == 0) cropAlike(axis);
    }
  }

  void cropWindow(WindowAxis& window, int axis) {
    const int64_t first = wanted_.starts[axis] * window.stride - window.before;
    const int64_t end = first + (wanted_.shape[axis] - 1) * window.stride + window.span();
    const int64_t extent = node_.operands[0].shape()[axis];
    if (!isNarrowed(axis) || end <= 0 || first >= extent) return;
    window.before = std::max<int64_t>(-first, 0);
    window.after = std::max<int64_t>(end - extent, 0);
    cropped_.operands[0].starts[axis] = first + window.before;
    cropped_.operands[0].shape[axis] = end - first - window.before - window.after;
    cropAlike(axis, std::max(ownOperandCount(node_.op), 1));
  }

  void crop(auto& /*anyOther*/) {}
  /// The channels stay, lest a slice come between a product and its epilogue.
  void crop(op::Map& /*map*/) { cropAllBut({rank() - 1}); }
  void crop(op::Concat& concat) { cropAllBut({concat.axis}); }
  void crop(op::Reduce& reduce) { cropAllBut(reduce.axes); }
  void crop(op::Softmax& softmax) { cropAllBut({softmax.axis}); }
  void crop(op::Normalize& normalize) { cropAllBut({normalize.axis}); }

  void crop(op::Broadcast& broadcast) {
    cropAllBut({});
    broadcast.shape = wanted_.shape;
  }

  void crop(op::Conv& conv) {
    WindowAxis images;
    cropWindow(images, 0);
    for (int axis = 1; axis <= 2; ++axis) cropWindow(conv.window[axis - 1], axis);
  }

  void crop(op::ReduceWindow& reduce) {
    for (int axis = 0; axis < rank(); ++axis) cropWindow(reduce.window[axis], axis);
  }

  void crop(op::MatMul& /*product*/) {
    cropAllBut({rank() - 2, rank() - 1});
    WindowAxis rows;
    cropWindow(rows, rank() - 2);
  }

  void crop(op::BlockMatMul& /*product*/) {
    for (int axis = 0; axis + 1 < rank(); ++axis) {
      WindowAxis rows;
      cropWindow(rows, axis);
    }
  }

  void crop(op::Pad& pad) {
    for (int axis = 0; axis < rank(); ++axis) {
      WindowAxis window{.before = pad.before[axis], .after = pad.after[axis]};
      cropWindow(window, axis);
      pad.before[axis] = window.before;
      pad.after[axis] = window.after;
    }
  }

  /// As a resize has them. An index that is computed must still be checked.
  void crop(op::Gather& gather) {
    if (!node_.operands[1].constant() || node_.operands[1].rank() != 1 || gather.batchAxes > 0) return;
    cropped_.result = wanted_;
    for (int axis = 0; axis < rank(); ++axis) {
      if (axis != gather.axis) take(cropped_.operands[0], axis, axis);
    }
    take(cropped_.operands[1], 0, gather.axis);
  }

  void crop(op::Transpose& transpose) {
    cropped_.result = wanted_;
    for (int axis = 0; axis < rank(); ++axis) take(cropped_.operands[0], transpose.permutation[axis], axis);
  }

  void crop(op::Reshape& reshape) {
    for (const auto& [from, to] : groupAxes(node_.operands[0].shape(), reshape.shape)) {
      if (from.size() != 1 || to.size() != 1) continue;
      take(cropped_.result, to[0], to[0]);
      take(cropped_.operands[0], from[0], to[0]);
    }
    reshape.shape = cropped_.result.shape;
  }

  void crop(op::Slice& slice) {
    cropped_.result = wanted_;
    slice.shape = wanted_.shape;
    for (int axis = 0; axis < rank(); ++axis) {
      slice.starts[axis] += wanted_.starts[axis] * slice.steps[axis];
      if (slice.shape[axis] == 1) slice.steps[axis] = 1;
    }
    cropped_.operands[0] = Box::around(slice);
    for (int axis = 0; axis < rank(); ++axis) slice.starts[axis] -= cropped_.operands[0].starts[axis];
  }

  const Node& node_;
  const Box& wanted_;
  Cropped cropped_;
};

/// A thin border is not worth the odd extents and strided operands that leaving it out would bring.
bool isWorthCropping(const Box& box, const TensorType& whole) {
  return elementCount(box.shape) < whole.elements() - whole.elements() / 8;
}

std::optional<Cropped> cropTo(const Node& node, const Box& wanted) {
  const auto isEmpty = [](Value x) { return x.type().elements() == 0; };
  if (node.results.size() != 1 || isEmpty(node.result()) || std::ranges::any_of(node.operands, isEmpty)) return {};
  if (!node.as<op::Slice>() && !isWorthCropping(wanted, node.results[0])) return {};
  Cropped cropped = Cropper(node, wanted).run();
  if (!node.as<op::Slice>() && !isWorthCropping(cropped.result, node.results[0])) return {};
  return cropped;
}

/// By node id; nothing for a node that stays whole.
std::vector<std::optional<Cropped>> planCrops(const Graph& graph, const Uses& uses) {
  std::vector<std::optional<Cropped>> plans(graph.nodes.size());
  std::vector<std::optional<Box>> read(graph.nodes.size());
  std::vector<bool> isReadWhole(graph.nodes.size());
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const Node& node = *graph.nodes[id];
    if (!uses.isLive(node)) continue;
    if (!isReadWhole[id] && !uses.escapes(node)) {
      plans[id] = cropTo(node, *read[id]);
    } else if (node.as<op::Slice>()) {
      plans[id] = cropTo(node, Box::around(node.results[0].shape));
    }
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Node& source = *node.operands[i].node;
      if (plans[id] && source.results.size() == 1) {
        read[source.id] = plans[id]->operands[i].joinedWith(read[source.id]);
      } else {
        isReadWhole[source.id] = true;
      }
    }
  }
  return plans;
}

}  // namespace

Graph cropResults(const Graph& graph) {
  Uses uses(graph);
  const std::vector<std::optional<Cropped>> plans = planCrops(graph, uses);
  const auto shrinks = [&](const Node& node) {
    return plans[node.id] && plans[node.id]->result.shape != node.results[0].shape;
  };
  // A rewrite keeps types, so a node that shrinks is padded again. Its users read past that padding, which then dies.
  return rewrite(graph, std::move(uses), [&](Rewriter& rewriter, const Node& node) -> Value {
    const Node& original = rewriter.original();
    const std::optional<Cropped>& plan = plans[original.id];
    if (!plan || (!shrinks(original) && !shrinks(*original.operands[0].node))) return {};
    Values operands = node.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      Box box = plan->operands[i];
      if (const Node& source = *original.operands[i].node; shrinks(source)) {
        operands[i] = sourceOf(operands[i]);
        std::ranges::transform(box.starts, plans[source.id]->result.starts, box.starts.begin(), std::minus());
      }
      operands[i] = rewriter.slice(operands[i], box.starts, Dims(box.starts.size(), 1), box.shape);
    }
    return padToWhole(rewriter, rewriter.add(plan->op, operands).result(), plan->result.starts, node.results[0].shape);
  });
}

}  // namespace ingot::passes
