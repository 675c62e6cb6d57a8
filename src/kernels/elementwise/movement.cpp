// Kernels that compute nothing from their inputs: copy, fill and iota.
#include "kernels/generators.h"
#include "kernels/loops/copy.h"
#include "kernels/scalar/cast.h"

namespace ingot {
namespace {

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const Shape& shape, Goal goal) : rowAxis_(rowAxisOf(shape)), goal_(goal) { addInput(Value{}); }

  std::string description() const override { return "copy"; }
  std::optional<int> rowAxis() const override { return rowAxis_; }

  std::optional<RowRange> rowsNeeded(size_t, Range outputRows) const override {
    return rowAxis_ ? std::optional(RowRange{*rowAxis_, outputRows}) : std::nullopt;
  }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const std::vector tensors{arguments.outputs[0], arguments.inputs[0]};
    forEachRowSpan(arguments, rowAxis_, tensors, [&](const Vals& pointers, const LoopAxes& axes) {
      emitCopy(pointers[0], pointers[1], axes, goal_);
    });
  }

 private:
  std::optional<int> rowAxis_;
  Goal goal_;
};

class FillKernel final : public Kernel {
 public:
  FillKernel(const Shape& shape, Scalar value, Goal goal) : rowAxis_(rowAxisOf(shape)), value_(value), goal_(goal) {}

  std::string description() const override { return "fill"; }
  std::optional<int> rowAxis() const override { return rowAxis_; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    forEachRowSpan(arguments, rowAxis_, arguments.outputs, [&](const Vals& pointers, const LoopAxes& axes) {
      emitFill(pointers[0], constant(code, value_), axes, goal_);
    });
  }

 private:
  std::optional<int> rowAxis_;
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

std::unique_ptr<Kernel> makeCopyKernel(const TensorType& type, const KernelOptions& options) {
  return std::make_unique<CopyKernel>(type.shape, options.goal);
}

std::unique_ptr<Kernel> makeFillKernel(const Shape& shape, Scalar value, const KernelOptions& options) {
  return std::make_unique<FillKernel>(shape, value, options.goal);
}

std::unique_ptr<Kernel> makeIotaKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<IotaKernel>(node.as<op::Iota>()->axis, options.goal);
}

}  // namespace ingot
