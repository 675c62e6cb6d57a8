#include "kernels/generators.h"
#include "kernels/loops/lines.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/scalar_op.h"

namespace ingot {
namespace {

class CumulateKernel final : public Kernel {
 public:
  CumulateKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        op_(*node.as<op::Cumulate>()),
        dtype_(node.results[0].dtype),
        effort_(effortOf(dtype_, 2, options)) {
    addInput(node.operands[0]);
  }

  bool canOverwrite(size_t) const override { return true; }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const std::vector tensors{arguments.inputs[0], arguments.outputs[0]};
    const DType working = arithmeticType(dtype_);
    forEachLines(
        tensors[0].layout.type.shape, tensors, {op_.axis}, effort_, LineOrder::Sequential, [&](const Lines& lines) {
          lines.scan(identityOf(op_.combiner, working), [&](Val before, const Piece& piece) {
            const Val total = emitScalarOp(scalarOpOf(op_.combiner), {before, emitCast(piece.load(0), working)});
            piece.store(1, emitCast(total, dtype_));
            return total;
          });
        });
  }

 private:
  op::Cumulate op_;
  DType dtype_;
  Effort effort_;
};

}  // namespace

std::unique_ptr<Kernel> makeCumulateKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<CumulateKernel>(node, options);
}

}  // namespace ingot
