#include "kernels/conv/product_base.h"

namespace ingot {

ProductKernel::ProductKernel(const Node& node, ProductProblem problem, LayoutNeed imageNeed,
                             const KernelOptions& options)
    : problem_(std::move(problem)), goal_(options.goal) {
  addInput(node.operands[0], imageNeed);
  epilogue_.emplace(node, problem_, *this, options.target);
  for (size_t i = 0; i < inputs().size(); ++i) {
    variesByRow_.push_back(epilogue_->isOperand(i) && typeOf(inputs()[i].source).shape[problem_.rowAxis] > 1);
  }
}

std::optional<RowRange> ProductKernel::rowsNeeded(size_t input, Range outputRows) const {
  if (input == imageInput) return RowRange{problem_.rowAxis, problem_.inputRows(outputRows)};
  if (input < variesByRow_.size() && variesByRow_[input]) return RowRange{problem_.rowAxis, outputRows};
  return std::nullopt;
}

}  // namespace ingot
