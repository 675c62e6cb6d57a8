#include "kernels/generators.h"
#include "kernels/indexing/indices.h"
#include "kernels/loops/copy.h"

namespace ingot {
namespace {

int64_t strideOf(const Operand& tensor, int axis) {
  return tensor.layout.type.shape[axis] == 1 ? 0 : tensor.layout.strides[axis];
}

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Node& node, Goal goal)
      : op_(*node.as<op::Gather>()),
        goal_(goal),
        data_(addInput(node.operands[0])),
        indices_(node.operands[1], node.operands[0].shape()[op_.axis], *this) {}

  std::string description() const override { return "gather"; }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    const Operand& data = arguments.inputs[data_];
    const Operand& indices = indices_.operand(arguments);
    LoopAxes outer = simplified(resultAxes(result, data, indices), 3);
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
  LoopAxes resultAxes(const Operand& result, const Operand& data, const Operand& indices) const {
    const int indexAxes = indices.layout.type.rank() - op_.batchAxes;
    LoopAxes axes;
    for (int axis = 0; axis < result.layout.type.rank(); ++axis) {
      Dims strides{strideOf(result, axis), 0, 0};
      if (axis < op_.axis) {
        strides[1] = strideOf(data, axis);
        if (axis < op_.batchAxes) strides[2] = strideOf(indices, axis);
      } else if (axis < op_.axis + indexAxes) {
        strides[2] = strideOf(indices, axis - op_.axis + op_.batchAxes);
      } else {
        strides[1] = strideOf(data, axis - indexAxes + 1);
      }
      axes.push_back({result.layout.type.shape[axis], std::move(strides)});
    }
    return axes;
  }

  op::Gather op_;
  Goal goal_;
  size_t data_;
  Indices indices_;
};

}  // namespace

std::unique_ptr<Kernel> makeGatherKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<GatherKernel>(node, options.goal);
}

}  // namespace ingot
