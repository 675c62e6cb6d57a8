#include <algorithm>

#include "kernels/generators.h"
#include "kernels/loops/bound_formula.h"
#include "kernels/loops/elementwise.h"

namespace ingot {
namespace {

class MapKernel final : public Kernel {
 public:
  MapKernel(const Node& node, const KernelOptions& options)
      : body_(lowerBody(node.as<op::Map>()->body, formulaOperands(node), options.target), *this, options),
        rowAxis_(rowAxisOf(node.results[0].shape)) {}

  std::string description() const override { return "map"; }
  std::optional<int> rowAxis() const override { return rowAxis_; }
  bool canOverwrite(size_t input) const override { return body_.isOperand(input); }

  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override {
    return body_.isOperand(input) ? broadcastRows(inputs()[input].source, rowAxis_, outputRows) : std::nullopt;
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const std::vector<Operand> tensors = body_.withOperands({arguments.outputs[0]}, arguments);
    LoopAxes axes = axesOf(tensors[0].layout.type.shape, tensors);
    const auto emitFrom = [&](const Vals& pointers) {
      emitElementwise(pointers, axes, body_.effort(),
                      [&](const Vals& values) { return body_.emit(code, arguments, values); });
    };
    if (!rowAxis_) return emitFrom(basesOf(tensors));

    // The rows of a ring do not follow each other, so each gets its own addresses.
    const bool hasRing = std::ranges::any_of(tensors, [](const Operand& x) { return x.layout.ring.has_value(); });
    axes[*rowAxis_].extent = hasRing ? 1 : arguments.rowCount;
    repeat(code, hasRing ? arguments.rowCount : 1, [&](Val row) {
      Vals indices(*rowAxis_, indexConstant(code, 0));
      indices.push_back(arguments.firstRow + row);
      Vals pointers;
      for (const Operand& tensor : tensors) pointers.push_back(tensor.at(indices));
      emitFrom(pointers);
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
