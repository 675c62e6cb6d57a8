#include "kernels/generators.h"
#include "kernels/indexing/indices.h"
#include "kernels/loops/copy.h"

namespace ingot {
namespace {

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        op_(*node.as<op::Gather>()),
        goal_(options.goal),
        data_(addInput(node.operands[0])),
        indices_(node.operands[1], node.operands[0].shape()[op_.axis], Indices::Repeats::InAnyOrder, *this) {}

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    const Operand& data = arguments.inputs[data_];
    if (indices_.pattern()) return emitPattern(*indices_.pattern(), result, data);

    const Operand& indices = indices_.operand(arguments);
    LoopAxes axes = resultAxes(result, data);
    for (LoopAxis& axis : axes) axis.strides.push_back(0);
    for (int axis = 0; axis < indices_.shape().size(); ++axis)
      axes[inResult(axis)].strides[2] = strideOf(indices, axis);
    LoopAxes outer = simplified(std::move(axes), 3);
    // The innermost axes that share one index are a plain copy.
    LoopAxes copied;
    while (!outer.empty() && outer.back().strides[2] == 0) {
      copied.insert(copied.begin(), takeAxis(outer, outer.size() - 1));
      copied.front().strides.pop_back();
    }
    forEachPosition({result.base, data.base, indices.base}, outer, [&](const Vals& at) {
      emitCopy(at[0], at[1] + indices_.loadChecked(at[2]) * strideOf(data, op_.axis), copied, goal_);
    });
  }

 private:
  int inResult(int indexAxis) const {
    return indexAxis < op_.batchAxes ? indexAxis : indexAxis - op_.batchAxes + op_.axis;
  }

  /// With the strides of the result and of the data, which only the indices move along the gathered axis.
  LoopAxes resultAxes(const Operand& result, const Operand& data) const {
    LoopAxes axes = axesOf(result.layout.type.shape, {&result, 1});
    const int end = inResult(static_cast<int>(indices_.shape().size()));
    for (int axis = 0; axis < axes.size(); ++axis) {
      const bool isIndexed = axis >= op_.axis && axis < end;
      axes[axis].strides.push_back(isIndexed ? 0 : strideOf(data, axis < end ? axis : axis - end + op_.axis + 1));
    }
    return axes;
  }

  void emitPattern(const IndexPattern& pattern, const Operand& result, const Operand& data) const {
    const int64_t stride = strideOf(data, op_.axis);
    LoopAxes axes = resultAxes(result, data);
    for (const IndexPattern::Loop& loop : pattern.loops) {
      LoopAxis& split = axes[inResult(loop.axis)];
      split.extent = 1;
      const Dims strides{split.strides[0] * loop.positionStep,
                         split.strides[1] * loop.positionStep + loop.indexStep * stride};
      axes.push_back({loop.trips, strides});
    }
    emitCopy(result.base, data.base + pattern.first * stride, std::move(axes), goal_);
  }

  op::Gather op_;
  Goal goal_;
  size_t data_;
  Indices indices_;
};

}  // namespace

std::unique_ptr<Kernel> makeGatherKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<GatherKernel>(node, options);
}

}  // namespace ingot
