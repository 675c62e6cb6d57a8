#include <utility>

#include "graph/expr.h"

namespace ingot {
namespace {

template <typename... Operands>
Expr call(ScalarOp op, Operands&... operands) {
  return Expr::apply(op, {std::move(operands)...});
}

}  // namespace

Expr operator+(Expr a, Expr b) { return call(ScalarOp::Add, a, b); }
Expr operator-(Expr a, Expr b) { return call(ScalarOp::Sub, a, b); }
Expr operator*(Expr a, Expr b) { return call(ScalarOp::Mul, a, b); }
Expr operator/(Expr a, Expr b) { return call(ScalarOp::Div, a, b); }
Expr operator%(Expr a, Expr b) { return call(ScalarOp::Rem, a, b); }
Expr operator&(Expr a, Expr b) { return call(ScalarOp::And, a, b); }
Expr operator|(Expr a, Expr b) { return call(ScalarOp::Or, a, b); }
Expr operator^(Expr a, Expr b) { return call(ScalarOp::Xor, a, b); }
Expr operator<<(Expr a, Expr b) { return call(ScalarOp::ShiftLeft, a, b); }
Expr operator>>(Expr a, Expr b) { return call(ScalarOp::ShiftRight, a, b); }
Expr operator<(Expr a, Expr b) { return call(ScalarOp::Less, a, b); }
Expr operator<=(Expr a, Expr b) { return call(ScalarOp::LessOrEqual, a, b); }
Expr operator>(Expr a, Expr b) { return call(ScalarOp::Less, b, a); }
Expr operator>=(Expr a, Expr b) { return call(ScalarOp::LessOrEqual, b, a); }
Expr operator-(Expr x) { return call(ScalarOp::Neg, x); }
Expr operator~(Expr x) { return call(ScalarOp::Not, x); }

Expr equal(Expr a, Expr b) { return call(ScalarOp::Equal, a, b); }
Expr select(Expr condition, Expr ifTrue, Expr ifFalse) { return call(ScalarOp::Select, condition, ifTrue, ifFalse); }
Expr min(Expr a, Expr b) { return call(ScalarOp::Min, a, b); }
Expr max(Expr a, Expr b) { return call(ScalarOp::Max, a, b); }
Expr clamp(Expr x, Expr low, Expr high) { return min(max(std::move(x), std::move(low)), std::move(high)); }
Expr abs(Expr x) { return call(ScalarOp::Abs, x); }
Expr floor(Expr x) { return call(ScalarOp::Floor, x); }
Expr ceil(Expr x) { return call(ScalarOp::Ceil, x); }
Expr roundEven(Expr x) { return call(ScalarOp::RoundEven, x); }
Expr sqrt(Expr x) { return call(ScalarOp::Sqrt, x); }
Expr exp(Expr x) { return call(ScalarOp::Exp, x); }
Expr log(Expr x) { return call(ScalarOp::Log, x); }
Expr tanh(Expr x) { return call(ScalarOp::Tanh, x); }
Expr sigmoid(Expr x) { return call(ScalarOp::Sigmoid, x); }
Expr erf(Expr x) { return call(ScalarOp::Erf, x); }
Expr pow(Expr base, Expr exponent) { return call(ScalarOp::Pow, base, exponent); }
Expr mulHigh(Expr a, Expr b) { return call(ScalarOp::MulHigh, a, b); }
Expr rescaleTwice(Expr x, Expr multiplier, Expr shift) { return call(ScalarOp::RescaleTwice, x, multiplier, shift); }
Expr rescaleOnce(Expr x, Expr multiplier, Expr shift) { return call(ScalarOp::RescaleOnce, x, multiplier, shift); }

}  // namespace ingot
