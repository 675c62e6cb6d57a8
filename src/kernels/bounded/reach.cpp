#include "kernels/bounded/reach.h"

#include <algorithm>

namespace ingot {
namespace {

class ReachFinder {
 public:
  using Found = std::optional<Reaches>;

  ReachFinder(const Node& node, int axis) : node_(node), axis_(axis), reaches_(node.operands.size()) {}

  Found operator()(const auto& /*anyOther*/) { return std::nullopt; }
  Found operator()(const op::Map& /*map*/) { return alikeFrom(0); }
  Found operator()(const op::Reduce& reduce) { return unless(std::ranges::count(reduce.axes, axis_) > 0); }
  Found operator()(const op::Cumulate& cumulate) { return unless(axis_ == cumulate.axis); }
  Found operator()(const op::TopK& topK) { return unless(axis_ == topK.axis); }
  Found operator()(const op::Softmax& softmax) { return unless(axis_ == softmax.axis); }
  Found operator()(const op::Normalize& normalize) { return unless(axis_ == normalize.axis); }
  Found operator()(const op::Trees& /*trees*/) { return unless(axis_ == 1); }
  Found operator()(const op::ReduceWindow& reduce) { return under(reduce.window[axis_], 1); }

  Found operator()(const op::Conv& conv) {
    return axis_ == 3 ? std::nullopt : under(axis_ == 0 ? WindowAxis() : conv.window[axis_ - 1], 2);
  }

  Found operator()(const op::Fourier& fourier) {
    return axis_ > 1 ? std::nullopt : under(axis_ == 0 ? WindowAxis() : fourier.frames(), 2);
  }

  Found operator()(const op::MatMul& /*product*/) {
    const int rows = node_.results[0].rank() - 2;
    alikeFrom(0);
    if (axis_ >= rows) reaches_[axis_ == rows ? 1 : 0].reset();
    return reaches_;
  }

  Found operator()(const op::BlockMatMul& /*product*/) {
    return axis_ == node_.results[0].rank() - 1 ? std::nullopt : under(WindowAxis(), ownOperandCount(node_.op));
  }

  Found operator()(const op::Gather& gather) {
    const int indexAxes = node_.operands[1].rank() - gather.batchAxes;
    if (axis_ < gather.batchAxes) return alikeFrom(0);
    if (axis_ < gather.axis || axis_ >= gather.axis + indexAxes) {
      reaches_[0] = {axis_ < gather.axis ? axis_ : axis_ - indexAxes + 1};
    } else {
      reaches_[1] = {axis_ - gather.axis + gather.batchAxes};
    }
    return reaches_;
  }

 private:
  /// The operands from `first` on have the result's extent, or broadcast to it.
  Found alikeFrom(size_t first) {
    for (size_t i = first; i < reaches_.size(); ++i) {
      if (node_.operands[i].shape()[axis_] != 1) reaches_[i] = {axis_};
    }
    return reaches_;
  }

  Found unless(bool isCombined) { return isCombined ? std::nullopt : alikeFrom(0); }

  Found under(const WindowAxis& window, size_t firstAlike) {
    if (window.before > 0 || window.after > 0) return std::nullopt;
    reaches_[0] = {axis_, window.stride, window.span()};
    return alikeFrom(firstAlike);
  }

  const Node& node_;
  int axis_;
  Reaches reaches_;
};

}  // namespace

std::optional<Reaches> reachesAlong(const Node& node, int axis) { return std::visit(ReachFinder(node, axis), node.op); }

}  // namespace ingot
