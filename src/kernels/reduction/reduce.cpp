#include "kernels/generators.h"
#include "kernels/loops/lines.h"
#include "kernels/reduction/reducer.h"

namespace ingot {
namespace {

class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const Node& node, const op::Reduce& reduce, const KernelOptions& options)
      : Kernel(node, options),
        axes_(reduce.axes),
        reducer_(node,
                 {reduce.combiner, reduce.accumulator, node.operands[0].type().elements() / node.results[0].elements()},
                 *this, options) {}

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const std::vector<Operand> tensors = reducer_.tensors(arguments);
    forEachLines(tensors[0].layout.type.shape, tensors, axes_, reducer_.effort(), LineOrder::Any,
                 [&](const Lines& lines) {
                   const Val total = lines.fold(
                       reducer_.identity(), [&](Val a, Val b) { return reducer_.combine(a, b); },
                       [&](const Piece& piece) { return reducer_.term(piece.load(0)); });
                   const Piece head = lines.head();
                   head.store(1, reducer_.finish(arguments, total, head.loadFrom(2)));
                 });
  }

 private:
  Dims axes_;
  Reducer reducer_;
};

}  // namespace

std::unique_ptr<Kernel> makeReduceKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<ReduceKernel>(node, *node.as<op::Reduce>(), options);
}

}  // namespace ingot
