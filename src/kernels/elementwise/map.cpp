#include "kernels/generators.h"
#include "kernels/loops/bound_formula.h"
#include "kernels/loops/elementwise.h"

namespace ingot {
namespace {

class MapKernel final : public Kernel {
 public:
  MapKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        body_(lowerBody(node.as<op::Map>()->body, formulaOperands(node), options.target), *this, options),
        rowAxis_(rowAxisOf(node.results[0].shape)) {}

  std::optional<int> rowAxis() const override { return rowAxis_; }
  bool canOverwrite(size_t input) const override { return body_.isOperand(input); }

  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override {
    return body_.isOperand(input) ? broadcastRows(inputs()[input].source, rowAxis_, outputRows) : std::nullopt;
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const std::vector<Operand> tensors = body_.withOperands({arguments.outputs[0]}, arguments);
    forEachRowSpan(arguments, rowAxis_, tensors, [&](const Vals& pointers, const LoopAxes& axes) {
      Effort effort = body_.effort();
      if (rowAxis_) effort.entries = tensors[0].layout.type.shape[*rowAxis_] / axes[*rowAxis_].extent;
      emitElementwise(pointers, axes, effort, [&](const Vals& values) { return body_.emit(code, arguments, values); });
    });
  }

 private:
  BoundFormula body_;
  std::optional<int> rowAxis_;
};

}  // namespace

std::unique_ptr<Kernel> makeMapKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<MapKernel>(node, options);
}

}  // namespace ingot
