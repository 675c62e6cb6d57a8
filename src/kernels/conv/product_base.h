#pragma once

#include "kernels/conv/epilogue.h"
#include "kernels/conv/problem.h"

namespace ingot {

/// What the kernels of a `ProductProblem` have in common: their operands, and the rows that they read.
class ProductKernel : public Kernel {
 public:
  LayoutNeed outputNeed() const override { return LayoutNeed::DenseLastAxis; }
  std::optional<int> rowAxis() const override { return problem_.rowAxis; }
  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override;
  bool canOverwrite(size_t input) const override { return epilogue().isOperand(input); }

  /// What it is compared by with the other kernels for its problem.
  virtual double price() const { return cycles(problem_.outputHeight); }
  /// What it takes beyond the plain weights, for the sake of speed.
  virtual int64_t extraFlashBytes() const { return 0; }
  /// Only the kernel that is chosen packs its constants, and adds them to its inputs.
  virtual void addConstants(const KernelOptions& options) = 0;

 protected:
  static constexpr size_t imageInput = 0;

  ProductKernel(const Node& node, ProductProblem problem, LayoutNeed imageNeed, const KernelOptions& options);

  const ProductProblem& problem() const { return problem_; }
  const ProductEpilogue& epilogue() const { return *epilogue_; }
  Goal goal() const { return goal_; }
  const Core& core() const { return core_; }
  /// What stands for padding, as an int32. It is known while generating, unless it is sealed.
  Val inputZero(CodeBuilder& code, const KernelArguments& arguments) const;
  /// Given the cycles of the sums in some rows of one image, adds those of their epilogue and of the other images.
  double cyclesOfRows(int64_t rowCount, double ofSums) const;

 private:
  ProductProblem problem_;
  Goal goal_;
  const Core& core_;
  std::optional<ProductEpilogue> epilogue_;
  std::vector<bool> variesByRow_;
  std::optional<size_t> zeroInput_;
};

}  // namespace ingot
