#include "kernels/generators.h"
#include "kernels/loops/bound_formula.h"
#include "kernels/loops/lines.h"

namespace ingot {
namespace {

class NormalizeKernel final : public Kernel {
 public:
  NormalizeKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        op_(*node.as<op::Normalize>()),
        input_(node.operands[0].type()),
        epilogue_(bindOperandsAndEpilogue(node, std::nullopt, *this, options)),
        effort_(effortOf(input_.dtype, 2 + epilogue_.effort().cost, options)) {
    ownFacts().partition = partitionOfLines(input_.shape, op_.axis);
  }

  bool canOverwrite(size_t input) const override { return input == 0 || epilogue_.isOperand(input); }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const std::vector<Operand> tensors = epilogue_.withOperands({arguments.inputs[0], arguments.outputs[0]}, arguments);
    const DType working = arithmeticType(input_.dtype);
    forEachLines(input_.shape, tensors, {op_.axis}, effort_, LineOrder::Any, [&](const Lines& lines) {
      const auto meanOf = [&](const std::function<Val(const Piece&)>& term) {
        const Val sum = lines.fold(Scalar::ofReal(working, -0.0), [](Val a, Val b) { return a + b; }, term);
        return sum / input_.shape[op_.axis];
      };
      const auto input = [&](const Piece& piece) { return emitCast(piece.load(0), working); };
      const Val mean = op_.centered ? meanOf(input) : Val{};
      const auto deviation = [&](const Piece& piece) { return mean ? input(piece) - mean : input(piece); };
      const Val variance = meanOf([&](const Piece& piece) {
        const Val d = deviation(piece);
        return d * d;
      });
      const Val scale = like(variance, 1) / intrinsic(Intrinsic::Sqrt, {variance + op_.epsilon});
      lines.forEach([&](const Piece& piece) {
        Vals values = piece.loadFrom(2);
        values.insert(values.begin(), emitCast(deviation(piece) * scale, input_.dtype));
        piece.store(1, epilogue_.emit(code, arguments, values));
      });
    });
  }

 private:
  op::Normalize op_;
  TensorType input_;
  BoundFormula epilogue_;
  Effort effort_;
};

}  // namespace

std::unique_ptr<Kernel> makeNormalizeKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<NormalizeKernel>(node, options);
}

}  // namespace ingot
