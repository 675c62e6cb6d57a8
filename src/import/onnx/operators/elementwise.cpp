#include <cfloat>
#include <limits>

#include "import/axes.h"
#include "import/bfloat16.h"
#include "import/float16.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/near_one.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Before opset 7, an attribute could say where the second operand's axes lie among the first's.
Value secondOperand(const Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  if (call.opset() >= 7 || !call.has("axis") || !call.flag("broadcast") || b.type().elements() == 1) return b;
  const int trailing = a.rank() - call.axis(a.rank()) - b.rank();
  if (trailing < 0) invalid("{} does not fit {} at that axis", toString(b.type()), toString(a.type()));
  return call.builder().reshape(b, joined(b.shape(), Shape(trailing, 1)));
}

template <ScalarOp Op>
Results unary(const Call& call) {
  return call.builder().map([](Expr x) { return Expr::apply(Op, {x}); }, call.input(0));
}

template <ScalarOp Op>
Results binary(const Call& call) {
  return call.builder().map([](Expr a, Expr b) { return Expr::apply(Op, {a, b}); }, call.input(0), secondOperand(call));
}

template <ScalarOp Op>
Results swapped(const Call& call) {
  return call.builder().map([](Expr a, Expr b) { return Expr::apply(Op, {b, a}); }, call.input(0), secondOperand(call));
}

Value fold(const Call& call, ScalarOp op) {
  Value result;
  for (const Value x : call.inputs()) {
    result = result ? call.builder().map([&](Expr a, Expr b) { return Expr::apply(op, {a, b}); }, result, x) : x;
  }
  return result;
}

template <ScalarOp Op>
Results variadic(const Call& call) {
  return fold(call, Op);
}

Results mean(const Call& call) {
  return call.builder().map([&](Expr sum) { return sum / call.inputCount(); }, fold(call, ScalarOp::Add));
}

Results reciprocal(const Call& call) {
  return call.builder().map([](Expr x) { return 1 / x; }, call.input(0));
}

template <Expr (*Formula)(const Expr&)>
Results wideUnary(const Call& call) {
  return mapWide(call.builder(), Formula, call.input(0));
}

Results sign(const Call& call) {
  return call.builder().map([](Expr x) { return select(x > 0, 1, select(x < 0, -1, x)); }, call.input(0));
}

/// Ceil, Floor and Round leave integers as they are.
template <ScalarOp Op>
Results rounding(const Call& call) {
  return isInteger(call.input(0).dtype()) ? call.input(0) : unary<Op>(call);
}

Results errorFunction(const Call& call) {
  const DType dtype = call.input(0).dtype();
  return call.builder().map([&](Expr x) { return cast(dtype, erf(isFloat(dtype) ? x : cast(DType::F32, x))); },
                            call.input(0));
}

/// By squaring. A larger exponent overflows every base but -1, 0 and 1, for which only its parity matters.
Expr integerPower(const Expr& base, const Expr& exponent) {
  constexpr int exponentBits = 6;
  const Expr wide = cast(DType::I64, exponent);
  const Expr bounded = select(abs(wide) < (1 << exponentBits), abs(wide), (wide & 1) + (1 << exponentBits) - 2);
  Expr result = Scalar::ofInteger(base.dtype(), 1);
  Expr square = base;
  for (int bit = 0; bit < exponentBits; ++bit) {
    result = select(equal(bounded & (1 << bit), 0), result, result * square);
    square = square * square;
  }
  return select((wide < 0) & ~equal(abs(base), 1), 0, result);
}

Results power(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value base = call.input(0);
  const Value exponent = secondOperand(call);
  const std::optional<Scalar> fixed = knownUniform(builder, exponent);
  const double known = fixed ? fixed->to(DType::F64).real() : 0;
  return mapWide(
      builder,
      [&](Expr x, Expr y) {
        if (known == 2) return x * x;
        if (known == 3) return x * x * x;
        if (isFloat(x.dtype())) return pow(x, cast(x.dtype(), y));
        return isFloat(y.dtype()) ? pow(cast(DType::F64, x), cast(DType::F64, y)) : integerPower(x, y);
      },
      base, exponent);
}

Results modulo(const Call& call) {
  if (call.flag("fmod")) return binary<ScalarOp::Rem>(call);
  return call.builder().map(
      [](Expr a, Expr b) {
        const Expr remainder = a % b;
        return select(~equal(remainder, 0) & ((remainder < 0) ^ (b < 0)), remainder + b, remainder);
      },
      call.input(0), call.input(1));
}

Results bitShift(const Call& call) {
  const bool left = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return left ? binary<ScalarOp::ShiftLeft>(call) : binary<ScalarOp::ShiftRight>(call);
}

Results isNaN(const Call& call) {
  return call.builder().map([](Expr x) { return ~equal(x, x); }, call.input(0));
}

Results isInf(const Call& call) {
  const Expr positive = Scalar::ofInteger(DType::Bool, call.flag("detect_positive", true));
  const Expr negative = Scalar::ofInteger(DType::Bool, call.flag("detect_negative", true));
  return call.builder().map([&](Expr x) { return (positive & equal(x, infinity)) | (negative & equal(x, -infinity)); },
                            call.input(0));
}

Results where(const Call& call) {
  return call.builder().map(ingot::select, call.input(0), call.input(1), call.input(2));
}

/// Null if there is no such bound.
Value clipBound(const Call& call, int index, std::string_view attribute, double fallback) {
  if (call.opset() >= 11) return call.optionalInput(index);
  if (call.hasInput(index)) invalid("its bounds are attributes in the model's opset {}, not inputs", call.opset());
  return call.builder().constant(Scalar::ofReal(call.input(0).dtype(), call.real(attribute, fallback)));
}

Results clip(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value low = clipBound(call, 1, "min", -FLT_MAX);
  const Value high = clipBound(call, 2, "max", FLT_MAX);
  Value x = call.input(0);
  if (low) x = builder.map(ingot::max, x, builder.reshape(low, {}));
  if (high) x = builder.map(ingot::min, x, builder.reshape(high, {}));
  return x;
}

Value castInput(const Call& call, DType dtype) {
  return call.builder().map([&](Expr x) { return explicitCast(dtype, x); }, call.input(0));
}

Results castTo(const Call& call) {
  if (call.integer("to") == bfloat16TypeCode) return call.builder().map(roundToBfloat16, call.input(0));
  return castInput(call, dtypeOfCode(call.integer("to")));
}

Results castLike(const Call& call) {
  if (call.operand(1).narrowBits) unsupported("it casts to {}-bit integers", *call.operand(1).narrowBits);
  return castInput(call, call.input(1).dtype());
}

Results bitCast(const Call& call) {
  const DType from = call.input(0).dtype();
  const DType to = dtypeOfCode(call.integer("to"));
  if (sizeOf(from) != sizeOf(to)) invalid("{} and {} differ in size", nameOf(from), nameOf(to));
  const bool logical = from == DType::Bool || to == DType::Bool;
  return call.builder().map([&](Expr x) { return logical ? cast(to, x) : bitcast(to, x); }, call.input(0));
}

constexpr std::string_view castLimits = "Not to strings, float8 or types narrower than a byte.";

constexpr Operator elementwiseTable[] = {
    {"Abs", unary<ScalarOp::Abs>},
    {"Acos", unary<ScalarOp::Acos>},
    {"Acosh", unary<ScalarOp::Acosh>},
    {"Add", binary<ScalarOp::Add>, legacyBroadcast},
    {"And", binary<ScalarOp::And>, legacyBroadcast},
    {"Asin", unary<ScalarOp::Asin>},
    {"Asinh", unary<ScalarOp::Asinh>},
    {"Atan", unary<ScalarOp::Atan>},
    {"Atanh", unary<ScalarOp::Atanh>},
    {"BitCast", bitCast, "to"},
    {"BitShift", bitShift, "direction"},
    {"BitwiseAnd", binary<ScalarOp::And>},
    {"BitwiseNot", unary<ScalarOp::Not>},
    {"BitwiseOr", binary<ScalarOp::Or>},
    {"BitwiseXor", binary<ScalarOp::Xor>},
    {"Cast", castTo, "round_mode>=24 saturate>=19 to", castLimits},
    {"CastLike", castLike, "round_mode>=24 saturate>=19", castLimits},
    {"Ceil", rounding<ScalarOp::Ceil>},
    {"Clip", clip, "max<11 min<11"},
    {"Cos", unary<ScalarOp::Cos>},
    {"Cosh", unary<ScalarOp::Cosh>},
    {"Div", binary<ScalarOp::Div>, legacyBroadcast},
    {"Equal", binary<ScalarOp::Equal>, legacyBroadcast},
    {"Erf", errorFunction},
    {"Exp", unary<ScalarOp::Exp>},
    {"Expm1", wideUnary<expMinusOne>},
    {"Floor", rounding<ScalarOp::Floor>},
    {"Greater", swapped<ScalarOp::Less>, legacyBroadcast},
    {"GreaterOrEqual", swapped<ScalarOp::LessOrEqual>},
    {"IsInf", isInf, "detect_negative detect_positive"},
    {"IsNaN", isNaN},
    {"Less", binary<ScalarOp::Less>, legacyBroadcast},
    {"LessOrEqual", binary<ScalarOp::LessOrEqual>},
    {"Log", unary<ScalarOp::Log>},
    {"Log1p", wideUnary<logOnePlus>},
    {"Max", variadic<ScalarOp::Max>},
    {"Mean", mean},
    {"Min", variadic<ScalarOp::Min>},
    {"Mod", modulo, "fmod"},
    {"Mul", binary<ScalarOp::Mul>, legacyBroadcast},
    {"Neg", unary<ScalarOp::Neg>},
    {"Not", unary<ScalarOp::Not>},
    {"Or", binary<ScalarOp::Or>, legacyBroadcast},
    {"Pow", power, legacyBroadcast},
    {"Reciprocal", reciprocal},
    {"Round", rounding<ScalarOp::RoundEven>},
    {"Sign", sign},
    {"Sin", unary<ScalarOp::Sin>},
    {"Sinh", unary<ScalarOp::Sinh>},
    {"Sqrt", unary<ScalarOp::Sqrt>},
    {"Sub", binary<ScalarOp::Sub>, legacyBroadcast},
    {"Sum", variadic<ScalarOp::Add>},
    {"Tan", unary<ScalarOp::Tan>},
    {"Where", where},
    {"Xor", binary<ScalarOp::Xor>, legacyBroadcast},
};

}  // namespace

OperatorTable elementwiseOperators() { return elementwiseTable; }

}  // namespace ingot::onnx
