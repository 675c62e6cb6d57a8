#include "kernels/loops/bound_formula.h"

#include <algorithm>

#include "kernels/lanes.h"

namespace ingot {
namespace {

size_t addOperands(const Formula& formula, Kernel& kernel) {
  const size_t first = kernel.inputs().size();
  for (const Source& operand : formula.operands) kernel.addInput(operand);
  return first;
}

}  // namespace

BoundFormula::BoundFormula(const Formula& formula, Kernel& kernel, const KernelOptions& options)
    : firstInput_(addOperands(formula, kernel)),
      operandCount_(formula.operands.size()),
      emitter_(formula, kernel),
      effort_(effortOf(formula.expr, options)) {}

std::vector<Operand> BoundFormula::withOperands(std::vector<Operand> leading, const KernelArguments& arguments) const {
  for (size_t i = 0; i < operandCount_; ++i) leading.push_back(arguments.inputs[firstInput_ + i]);
  return leading;
}

Val BoundFormula::emit(CodeBuilder& code, const KernelArguments& arguments, const Vals& values) const {
  int lanes = 1;
  for (const Val value : values) lanes = std::max(lanes, value.lanes());
  if (lanes == 1 || effort_.lanes > 1) return emitter_.emit(code, arguments, values, lanes);
  return inPiecesOf(1, values, [&](const Vals& lane) { return emitter_.emit(code, arguments, lane, 1); });
}

BoundFormula bindOperandsAndEpilogue(const Node& node, std::optional<Interval> computed, Kernel& kernel,
                                     const KernelOptions& options) {
  for (int i = 0; i < ownOperandCount(node.op); ++i) kernel.addInput(node.operands[i]);
  return {lowerEpilogue(*epilogueOf(node.op), formulaOperands(node), computed, options.target), kernel, options};
}

}  // namespace ingot
