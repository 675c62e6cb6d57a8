#pragma once

#include <functional>
#include <optional>

#include "graph/builder.h"
#include "import/fixed_point/number.h"

namespace ingot::fixed_point {

/// Whole numbers are scaled to stay below this, where cores without a long multiply have a short way to do one.
constexpr double usualReach = 0x1p28;

/// The operations on numbers that take instructions.
class Arithmetic {
 public:
  /// `precision` is the bits that each step should keep of its largest result. Up to 14, plain multiplications do.
  /// Constants are added to `operands`, for which the arguments of all expressions stand.
  Arithmetic(GraphBuilder& builder, GraphBuilder::Values& operands, int precision)
      : builder_(builder), operands_(operands), precision_(precision) {}

  int precision() const { return precision_; }
  /// A literal or a new operand, rounded to int32.
  Expr word(const Reals& values);

  /// `x.reach()` must be at most 2^30 steps.
  Fixed inSteps(const Number& x, double step);
  /// In the steps that take the least work.
  Fixed fixed(const Number& x);
  /// For a number of one term: the offset, in whole steps of that term, joins it. The rest counts as error.
  Number withBias(const Number& x);

  Number sum(const Number& a, const Number& b);
  Number product(const Number& a, const Number& b);
  /// For an operation whose result is always one of its operands.
  Number choice(const Number& a, const Number& b, const std::function<Expr(Expr, Expr)>& choose);
  Number absolute(const Number& x);

 private:
  /// About `ratio` times `x`, and a bound on the difference.
  std::pair<Expr, double> multiple(const Whole& x, const Reals& ratio, double allowance);
  Number sumWithConstant(const Number& x, const Reals& addend);

  GraphBuilder& builder_;
  GraphBuilder::Values& operands_;
  int precision_;
};

}  // namespace ingot::fixed_point
