// Formulas that keep the digits that a sum with 1 rounds away. Each divides out the error of that rounding.
#pragma once

#include <limits>

#include "graph/expr.h"

namespace ingot::onnx {

inline Expr logOnePlus(const Expr& x) {
  const Expr sum = 1 + x;
  return select(equal(sum, 1), x, log(sum) * select(abs(x) < 1, x / (sum - 1), 1));
}

inline Expr expMinusOne(const Expr& x) {
  const Expr power = exp(x);
  return select(equal(power, 1), x, (power - 1) * select(abs(x) < 1, x / log(power), 1));
}

/// log(exp(a) + exp(b))
inline Expr logAddExp(const Expr& a, const Expr& b) {
  const Expr larger = max(a, b);
  return select(abs(larger) < std::numeric_limits<double>::infinity(), larger + logOnePlus(exp(-abs(a - b))), larger);
}

}  // namespace ingot::onnx
