#pragma once

#include "kernels/conv/epilogue.h"
#include "kernels/conv/problem.h"
#include "kernels/select.h"

namespace ingot {

/// What the kernels of a `ProductProblem` have in common: their operands, and the rows that they read.
class ProductKernel : public Kernel {
 public:
  LayoutNeed outputNeed() const override { return LayoutNeed::DenseLastAxis; }
  std::optional<int> rowAxis() const override { return problem_.rowAxis; }
  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override;
  bool canOverwrite(size_t input) const override { return epilogue().isOperand(input); }

 protected:
  static constexpr size_t imageInput = 0;

  ProductKernel(const Node& node, ProductProblem problem, LayoutNeed imageNeed, const KernelOptions& options);

  const ProductProblem& problem() const { return problem_; }
  const ProductEpilogue& epilogue() const { return *epilogue_; }
  Goal goal() const { return goal_; }

 private:
  ProductProblem problem_;
  Goal goal_;
  std::optional<ProductEpilogue> epilogue_;
  std::vector<bool> variesByRow_;
};

}  // namespace ingot
