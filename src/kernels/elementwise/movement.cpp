// Kernels that compute nothing from their inputs: copy, fill and iota.
#include "kernels/generators.h"
#include "kernels/loops/copy.h"
#include "kernels/scalar/cast.h"

namespace ingot {
namespace {

class CopyKernel final : public Kernel {
 public:
  explicit CopyKernel(Goal goal) : goal_(goal) { addInput(Value{}); }

  std::string description() const override { return "copy"; }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const std::vector tensors{arguments.outputs[0], arguments.inputs[0]};
    emitCopy(tensors[0].base, tensors[1].base, axesOf(tensors[0].layout.type.shape, tensors), goal_);
  }

 private:
  Goal goal_;
};

class FillKernel final : public Kernel {
 public:
  FillKernel(Scalar value, Goal goal) : value_(value), goal_(goal) {}

  std::string description() const override { return "fill"; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    emitFill(result.base, constant(code, value_), axesOf(result.layout.type.shape, arguments.outputs), goal_);
  }

 private:
  Scalar value_;
  Goal goal_;
};

class IotaKernel final : public Kernel {
 public:
  IotaKernel(int axis, Goal goal) : axis_(axis), goal_(goal) {}

  std::string description() const override { return "iota"; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    LoopAxes others = axesOf(result.layout.type.shape, arguments.outputs);
    const LoopAxis counted = takeAxis(others, axis_);
    repeat(code, counted.extent, [&](Val i) {
      emitFill(result.base + i * counted.strides[0], emitCast(i, result.layout.type.dtype), others, goal_);
    });
  }

 private:
  int axis_;
  Goal goal_;
};

}  // namespace

std::unique_ptr<Kernel> makeCopyKernel(const TensorType&, const KernelOptions& options) {
  return std::make_unique<CopyKernel>(options.goal);
}

std::unique_ptr<Kernel> makeFillKernel(const Shape&, Scalar value, const KernelOptions& options) {
  return std::make_unique<FillKernel>(value, options.goal);
}

std::unique_ptr<Kernel> makeIotaKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<IotaKernel>(node.as<op::Iota>()->axis, options.goal);
}

}  // namespace ingot
