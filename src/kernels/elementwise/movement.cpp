// Kernels that compute nothing from their inputs: copy, fill and iota.
#include "kernels/generators.h"
#include "kernels/loops/copy.h"
#include "kernels/scalar/cast.h"

namespace ingot {
namespace {

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const TensorType& type, const KernelOptions& options)
      : Kernel(KernelKind::Copy, type, options), rowAxis_(rowAxisOf(type.shape)), goal_(options.goal) {
    addInput(Value{});
  }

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
  FillKernel(const Shape& shape, Scalar value, const KernelOptions& options)
      : Kernel(KernelKind::Fill, {value.dtype(), shape}, options),
        rowAxis_(rowAxisOf(shape)),
        value_(value),
        goal_(options.goal) {}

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
  IotaKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options), axis_(node.as<op::Iota>()->axis), goal_(options.goal) {}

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
  return std::make_unique<CopyKernel>(type, options);
}

std::unique_ptr<Kernel> makeFillKernel(const Shape& shape, Scalar value, const KernelOptions& options) {
  return std::make_unique<FillKernel>(shape, value, options);
}

std::unique_ptr<Kernel> makeIotaKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<IotaKernel>(node, options);
}

}  // namespace ingot
