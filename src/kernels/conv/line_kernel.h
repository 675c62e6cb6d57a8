#pragma once

#include <functional>
#include <optional>

#include "kernels/kernel.h"
#include "kernels/loops/bound_formula.h"
#include "kernels/scalar/interval.h"

namespace ingot {

/// What the products have in common that compute a few whole lines along their result's last axis at a time. The first
/// factor is input 0.
class LineKernel : public Kernel {
 public:
  std::optional<int> rowAxis() const override { return rowAxis_; }
  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override;
  bool canOverwrite(size_t input) const override { return epilogue_.isOperand(input); }
  double cycles(int64_t rowCount) const override { return cyclesOfLine_ * static_cast<double>(countLines(rowCount)); }

 protected:
  LineKernel(const Node& node, std::optional<Interval> sumBounds, int64_t linesAtOnce, const KernelOptions& options);

  const Shape& shape() const { return shape_; }
  const BoundFormula& epilogue() const { return epilogue_; }
  void setCyclesOfLine(double cycles) { cyclesOfLine_ = cycles; }
  /// The most that a call of so many rows takes at a time.
  int64_t linesAtOnce(int64_t rowCount) const;

  /// Given a line's number among a few, its position along each axis but the last.
  using LinePositions = std::function<Vals(Val)>;
  /// Generates `body` for the lines of a call, a few neighbours at a time, with their count.
  void forEachFewLines(CodeBuilder& code, const KernelArguments& arguments,
                       const std::function<void(const LinePositions&, int64_t)>& body) const;

 private:
  BoundFormula bindOperands(const Node& node, std::optional<Interval> sumBounds, const KernelOptions& options);
  int64_t countLines(int64_t rowCount) const;

  Shape shape_;
  std::optional<int> rowAxis_;
  int64_t linesAtOnce_;
  BoundFormula epilogue_;
  double cyclesOfLine_ = 0;
};

}  // namespace ingot
