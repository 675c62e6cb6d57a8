#include "kernels/generators.h"
#include "kernels/loops/lines.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/functions.h"
#include "kernels/scalar/scalar_op.h"

namespace ingot {
namespace {

Val expOfNegative(Val x) { return x.dtype() == DType::F32 ? inlineExpOfNegative(x) : emitScalarOp(ScalarOp::Exp, {x}); }

// The peak need not keep a NaN, which reaches every result through the sum.
Val larger(Val a, Val b) { return max(a, b); }
Val plus(Val a, Val b) { return a + b; }

class SoftmaxKernel final : public Kernel {
 public:
  SoftmaxKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        op_(*node.as<op::Softmax>()),
        dtype_(node.results[0].dtype),
        working_(arithmeticType(dtype_)),
        effort_(effortOf(dtype_, options.target.core().runsFromFlash ? 20 : 14, options)) {
    addInput(node.operands[0]);
    ownFacts().partition = partitionOfLines(node.results[0].shape, op_.axis);
  }

  std::string description() const override { return op_.logarithm ? "log softmax" : "softmax"; }
  bool canOverwrite(size_t) const override { return true; }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const std::vector tensors{arguments.inputs[0], arguments.outputs[0]};
    forEachLines(tensors[0].layout.type.shape, tensors, {op_.axis}, effort_, LineOrder::Any,
                 [&](const Lines& lines) { lines.areShort() ? emitInRegisters(lines) : emitInPasses(lines); });
  }

 private:
  /// What every result of a line is multiplied by, or loses if it is a logarithm.
  Val correction(Val sum) const { return op_.logarithm ? emitScalarOp(ScalarOp::Log, {sum}) : like(sum, 1) / sum; }

  void emitInPasses(const Lines& lines) const {
    const auto input = [&](const Piece& piece) { return emitCast(piece.load(0), working_); };
    const Val peak = lines.fold(Scalar::lowest(working_), larger, input);
    const bool keepsPowers = !op_.logarithm && dtype_ == working_;
    const Val common = correction(lines.fold(Scalar::ofReal(working_, 0), plus, [&](const Piece& piece) {
      const Val power = expOfNegative(input(piece) - peak);
      if (keepsPowers) piece.store(1, power);
      return power;
    }));
    lines.forEach([&](const Piece& piece) {
      if (keepsPowers) return piece.store(1, piece.load(1) * common);
      const Val x = input(piece) - peak;
      piece.store(1, emitCast(op_.logarithm ? x - common : expOfNegative(x) * common, dtype_));
    });
  }

  void emitInRegisters(const Lines& lines) const {
    Vals values = lines.loadAll(0);
    Val peak;
    for (Val& x : values) {
      x = emitCast(x, working_);
      peak = peak ? larger(peak, x) : x;
    }
    Val sum;
    for (Val& x : values) {
      const Val power = expOfNegative(x - peak);
      x = op_.logarithm ? x - peak : power;
      sum = sum ? sum + power : power;
    }
    const Val common = correction(sum);
    for (Val& x : values) x = emitCast(op_.logarithm ? x - common : x * common, dtype_);
    lines.storeAll(1, values);
  }

  op::Softmax op_;
  DType dtype_;
  DType working_;
  Effort effort_;
};

}  // namespace

std::unique_ptr<Kernel> makeSoftmaxKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<SoftmaxKernel>(node, options);
}

}  // namespace ingot
