// The scalar language of `map` and of epilogues.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graph/scalar.h"
#include "graph/tensor.h"

namespace ingot {

/// Every operation is defined for every value. Operands have one type, which is the result's, unless noted.
/// Integer arithmetic wraps. Float16 is computed in float32 and rounded after each operation.
enum class ScalarOp : uint8_t {
  Argument,
  Literal,
  Lookup,   ///< table[clamp(x, 0, size - 1)] for an int32 x
  Cast,     ///< To bool: x != 0. Float to integer truncates and saturates, with NaN as 0. Integers wrap.
  Bitcast,  ///< Between types of one size, bool excepted.
  Select,   ///< The first operand is bool.

  Equal,  ///< Comparisons give bool, and false for NaN.
  Less,
  LessOrEqual,

  Add,
  Sub,
  Mul,
  Div,  ///< Integers truncate; x / 0 is 0.
  Rem,  ///< Has the dividend's sign; for integers, x % 0 is 0.
  Min,  ///< Min and Max give NaN if an operand is NaN, and either zero for +0 and -0. They also take bool.
  Max,
  Neg,
  Abs,

  // Integers; the first four also take bool.
  And,
  Or,
  Xor,
  Not,
  ShiftLeft,   ///< An amount outside [0, bits) shifts everything out.
  ShiftRight,  ///< Arithmetic for signed types.
  CountLeadingZeros,

  // Fixed point, in int32.
  MulHigh,       ///< (a * b + 2^30) >> 31, saturated: gemmlowp's rounding doubling high multiply.
  RescaleTwice,  ///< (x, multiplier, shift in [-31, 30]): MulHigh(x << max(shift, 0), multiplier), then shifted right
                 ///< by max(-shift, 0) with ties away from zero. TFLite's requantisation.
  RescaleOnce,   ///< (x, multiplier, shift in [-31, 30]): (x * multiplier + 2^(30 - shift)) >> (31 - shift), saturated.

  // Floats.
  Floor,
  Ceil,
  RoundEven,
  Sqrt,
  Exp,
  Log,
  Pow,
  Tanh,
  Sigmoid,
  Erf,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Atan2,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
};

/// As in the text form, such as "round_even".
std::string_view nameOf(ScalarOp op);
std::optional<ScalarOp> scalarOpNamed(std::string_view name);

/// An immutable, typed expression whose parts may be shared. Cheap to copy.
class Expr {
 public:
  /// A bare number takes the type of the operands that it meets, so `x * 0.5` and `max(x, 0)` suit any float `x`.
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Expr(Number number)
      : Expr(bare(std::is_integral_v<Number> ? Scalar::ofInteger(DType::I64, static_cast<int64_t>(number))
                                             : Scalar::ofReal(DType::F64, static_cast<double>(number)))) {}
  Expr(Scalar literal);
  /// A literal that is part of a method, and so the same for every training of a model. Others may stem from scales.
  static Expr invariant(Scalar literal);
  /// Stands where a literal did, but is a lookup at 0 in this sealed table of one element.
  static Expr sealedLiteral(Tensor value);
  static Expr argument(int index, DType dtype);
  /// For the operations from `Select` on. Refuses operands of the wrong number or type, and folds literals.
  static Expr apply(ScalarOp op, std::vector<Expr> operands);

  ScalarOp op() const;
  DType dtype() const;
  const std::vector<Expr>& operands() const;
  int argumentIndex() const;
  Scalar literal() const;
  const Tensor& table() const;
  bool isInvariant() const;
  bool isSealedLiteral() const;

  /// The same operation on other operands.
  Expr withOperands(std::vector<Expr> operands) const;
  /// Equal for copies of one expression: a key for walks that visit a shared part once.
  const void* identity() const { return term_.get(); }

  friend Expr lookup(Tensor table, Expr index);
  friend Expr cast(DType dtype, Expr x);
  friend Expr bitcast(DType dtype, Expr x);

 private:
  struct Term;
  explicit Expr(std::shared_ptr<const Term> term) : term_(std::move(term)) {}
  static Expr bare(Scalar number);
  static Expr make(Term term);
  /// Gives a bare expression its type.
  Expr typed(DType dtype) const;

  std::shared_ptr<const Term> term_;
};

Expr lookup(Tensor table, Expr index);
/// `x` itself if it has that type.
Expr cast(DType dtype, Expr x);
Expr bitcast(DType dtype, Expr x);

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator%(Expr a, Expr b);
Expr operator&(Expr a, Expr b);
Expr operator|(Expr a, Expr b);
Expr operator^(Expr a, Expr b);
Expr operator<<(Expr a, Expr b);
Expr operator>>(Expr a, Expr b);
Expr operator<(Expr a, Expr b);
Expr operator<=(Expr a, Expr b);
Expr operator>(Expr a, Expr b);
Expr operator>=(Expr a, Expr b);
Expr operator-(Expr x);
Expr operator~(Expr x);
Expr equal(Expr a, Expr b);
Expr select(Expr condition, Expr ifTrue, Expr ifFalse);
Expr min(Expr a, Expr b);
Expr max(Expr a, Expr b);
/// min(max(x, low), high)
Expr clamp(Expr x, Expr low, Expr high);
Expr abs(Expr x);
Expr floor(Expr x);
Expr ceil(Expr x);
Expr roundEven(Expr x);
Expr sqrt(Expr x);
Expr exp(Expr x);
Expr log(Expr x);
Expr pow(Expr base, Expr exponent);
Expr tanh(Expr x);
Expr sigmoid(Expr x);
Expr erf(Expr x);
Expr mulHigh(Expr a, Expr b);
Expr rescaleTwice(Expr x, Expr multiplier, Expr shift);
Expr rescaleOnce(Expr x, Expr multiplier, Expr shift);

/// Each distinct part once, operands before their users, `root` last.
std::vector<Expr> partsOf(const Expr& root);
/// Rebuilds `root` from the leaves up: `replace` sees each part once, with its operands already replaced.
Expr transform(const Expr& root, const std::function<Expr(const Expr&)>& replace);
/// Puts `arguments[i]` in the place of argument `i`.
Expr substitute(const Expr& root, std::span<const Expr> arguments);
bool sameStructure(const Expr& a, const Expr& b);

}  // namespace ingot
