#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "graph/interpreter.h"
#include "graph/scalar_op_table.h"
#include "support/error.h"

namespace ingot {
namespace {

using enum ScalarOp;

// float64 has more than twice the digits of the narrower floats, so rounding its result of +, -, *, / or sqrt gives
// just what they would.
double realResult(ScalarOp op, double a, double b) {
  switch (op) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case Rem: return std::fmod(a, b);
    case Min: return a < b || std::isnan(a) ? a : b;
    case Max: return a > b || std::isnan(a) ? a : b;
    case Neg: return -a;
    case Abs: return std::fabs(a);
    case Floor: return std::floor(a);
    case Ceil: return std::ceil(a);
    case RoundEven: return std::nearbyint(a);
    case Sqrt: return std::sqrt(a);
    case Exp: return std::exp(a);
    case Log: return std::log(a);
    case Pow: return std::pow(a, b);
    case Tanh: return std::tanh(a);
    case Sigmoid: return a < 0 ? std::exp(a) / (1 + std::exp(a)) : 1 / (1 + std::exp(-a));
    case Erf: return std::erf(a);
    case Sin: return std::sin(a);
    case Cos: return std::cos(a);
    case Tan: return std::tan(a);
    case Asin: return std::asin(a);
    case Acos: return std::acos(a);
    case Atan: return std::atan(a);
    case Atan2: return std::atan2(a, b);
    case Sinh: return std::sinh(a);
    case Cosh: return std::cosh(a);
    case Asinh: return std::asinh(a);
    case Acosh: return std::acosh(a);
    case Atanh: return std::atanh(a);
    default: internalError("the operation does not take floats");
  }
}

template <typename Number>
bool compare(ScalarOp op, Number a, Number b) {
  if (op == Equal) return a == b;
  return op == Less ? a < b : a <= b;
}

bool compareScalars(ScalarOp op, Scalar a, Scalar b) {
  if (isFloat(a.dtype())) return compare(op, a.real(), b.real());
  return isSignedInteger(a.dtype()) ? compare(op, a.integer(), b.integer()) : compare(op, a.bits(), b.bits());
}

uint64_t divide(ScalarOp op, Scalar a, Scalar b) {
  if (b.bits() == 0) return 0;
  if (!isSignedInteger(a.dtype())) return op == Div ? a.bits() / b.bits() : a.bits() % b.bits();
  if (b.integer() == -1) return op == Div ? -a.bits() : 0;
  return op == Div ? a.integer() / b.integer() : a.integer() % b.integer();
}

/// Bits above the type's width are left to the caller to drop.
uint64_t integerResult(ScalarOp op, Scalar a, Scalar b) {
  const uint64_t width = 8 * sizeOf(a.dtype());
  switch (op) {
    case Add: return a.bits() + b.bits();
    case Sub: return a.bits() - b.bits();
    case Mul: return a.bits() * b.bits();
    case Div:
    case Rem: return divide(op, a, b);
    case Min: return (compareScalars(Less, a, b) ? a : b).bits();
    case Max: return (compareScalars(Less, a, b) ? b : a).bits();
    case Neg: return -a.bits();
    case Abs: return isSignedInteger(a.dtype()) && a.integer() < 0 ? -a.bits() : a.bits();
    case And: return a.bits() & b.bits();
    case Or: return a.bits() | b.bits();
    case Xor: return a.bits() ^ b.bits();
    case Not: return a.dtype() == DType::Bool ? a.bits() ^ 1 : ~a.bits();
    case ShiftLeft: return b.bits() < width ? a.bits() << b.bits() : 0;
    case ShiftRight:
      if (isSignedInteger(a.dtype())) return a.integer() >> std::min(b.bits(), width - 1);
      return b.bits() < width ? a.bits() >> b.bits() : 0;
    case CountLeadingZeros: return width - std::bit_width(a.bits());
    default: internalError("the operation does not take integers");
  }
}

int64_t roundedProduct(int64_t a, int64_t b, int64_t shift) {
  return std::clamp<int64_t>((a * b + (int64_t{1} << (shift - 1))) >> shift, std::numeric_limits<int32_t>::min(),
                             std::numeric_limits<int32_t>::max());
}

int64_t fixedPointResult(ScalarOp op, int64_t x, int64_t multiplier, int64_t shift) {
  if (op == MulHigh) return roundedProduct(x, multiplier, 31);
  shift = std::clamp<int64_t>(shift, -31, 30);
  if (op == RescaleOnce) return roundedProduct(x, multiplier, 31 - shift);
  if (shift >= 0) return roundedProduct(static_cast<int32_t>(x << shift), multiplier, 31);
  const int64_t high = roundedProduct(x, multiplier, 31);
  return (high + (int64_t{1} << (-shift - 1)) - (high < 0 ? 1 : 0)) >> -shift;
}

}  // namespace

Scalar evaluate(ScalarOp op, std::span<const Scalar> operands) {
  const Scalar a = operands[0];
  const Scalar b = operands.size() > 1 ? operands[1] : a;
  if (op == Select) return a.bits() ? b : operands[2];
  if (isComparison(op)) return Scalar::ofBits(DType::Bool, compareScalars(op, a, b));
  if (isFloat(a.dtype())) return Scalar::ofReal(a.dtype(), realResult(op, a.real(), b.real()));
  if (factsOf(op).domain == Domain::Int32) {
    return Scalar::ofInteger(DType::I32, fixedPointResult(op, a.integer(), b.integer(), operands.back().integer()));
  }
  return Scalar::ofBits(a.dtype(), integerResult(op, a, b));
}

}  // namespace ingot
