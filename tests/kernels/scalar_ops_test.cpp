#include <cmath>

#include <fmt/core.h>

#include "graph/scalar_op_table.h"
#include "kernels/harness.h"

namespace ingot {
namespace {

using enum DType;

constexpr DType allTypes[] = {Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64};

class ScalarOps : public OnEveryTarget {
 protected:
  /// The host takes every case. The other targets take those of the common types, and a sample of the rest.
  bool takes(Problems& problems, DType a, DType b) const {
    const auto isCommon = [](DType dtype) { return dtype == I32 || dtype == F32; };
    return GetParam() == "host" || (isCommon(a) && isCommon(b)) || problems.chance(scaled(1) / 8.0);
  }
};

void addOperation(Problems& problems, ScalarOp op, DType dtype, Tolerance tolerance = {}) {
  const Shape shape{problems.oneOf({256, 258, 259})};
  GraphBuilder::Values operands;
  for (int i = 0; i < factsOf(op).operands; ++i) {
    operands.push_back(problems.input(problems.special({op == ScalarOp::Select && i == 0 ? Bool : dtype, shape})));
  }
  const Value result = problems.graph().mapAll(
      operands, [&](std::span<const Expr> arguments) { return Expr::apply(op, {arguments.begin(), arguments.end()}); });
  problems.expect(fmt::format("{} of {}", nameOf(op), nameOf(dtype)), result, tolerance);
}

std::vector<ScalarOp> operations(ScalarOp first, ScalarOp last) {
  std::vector<ScalarOp> ops;
  for (int op = static_cast<int>(first); op <= static_cast<int>(last); ++op) ops.push_back(static_cast<ScalarOp>(op));
  return ops;
}

TEST_P(ScalarOps, ExactOperationsAreExact) {
  Problems all = problems();
  for (const ScalarOp op : operations(ScalarOp::Select, ScalarOp::Sqrt)) {
    for (const DType dtype : allTypes) {
      if (!contains(factsOf(op).domain, dtype) || !takes(all, dtype, dtype)) continue;
      const bool callsLibm = op == ScalarOp::Sqrt && dtype == F64 && !target().hasFloatUnit(F64);
      if (!callsLibm) addOperation(all, op, dtype);
    }
  }
  std::move(all).check({Goal::Size});
}

TEST_P(ScalarOps, CastsSaturateWrapAndRound) {
  Problems all = problems();
  for (const DType from : allTypes) {
    for (const DType to : allTypes) {
      if (from == to || !takes(all, from, to)) continue;
      const Value x = all.input(all.special({from, {all.oneOf({256, 259})}}));
      all.expect(fmt::format("{} to {}", nameOf(from), nameOf(to)), all.graph().cast(x, to));
    }
  }
  all.expect("three bytes from int64", all.graph().cast(all.input(all.ordinary({I64, {3}})), I8));
  std::move(all).check({Goal::Size});
}

TEST_P(ScalarOps, Float16ConvertsBothWaysAtEveryExponent) {
  Problems all = problems();
  const auto halves = Tensor::generate({F16, {2048}}, [](int64_t i) { return Scalar::ofBits(F16, i * 32 + i % 32); });
  // Halfway between two float16 values, and the nearest float64 on either side.
  const auto ties = Tensor::generate({F64, {3 * 2048}}, [&](int64_t i) {
    const Scalar low = halves.at(i / 3);
    const double tie = (low.real() + Scalar::ofBits(F16, (low.bits() + 1) & 0xffff).real()) / 2;
    return Scalar::ofReal(F64, tie * (1 + static_cast<double>(i % 3 - 1) * 0x1p-52));
  });
  all.expect("widen", all.graph().cast(all.input(halves), F32));
  all.expect("narrow float64", all.graph().cast(all.input(ties), F16));
  all.expect("narrow float32", all.graph().cast(all.input(ties.converted(F32)), F16));
  std::move(all).check();
}

TEST_P(ScalarOps, LiteralOperandsKeepTheMeaning) {
  Problems all = problems();
  const auto add = [&](const char* name, DType dtype, const std::function<Expr(Expr)>& body, Tolerance tolerance = {}) {
    all.expect(name, all.graph().map(body, all.input(all.special({dtype, {131}}))), tolerance);
  };
  add("relu", F32, [](Expr x) { return max(0, x); });
  add("clamp", F32, [](Expr x) { return clamp(x, -1, 6); });
  add("min with NaN", F32, [](Expr x) { return min(x, NAN); });
  add("cube", F32, [](Expr x) { return pow(x, 3); }, {2e-7, 2e-45});
  add("saturate", I32, [](Expr x) { return cast(I8, clamp(x, -128, 127)); });
  add("saturate a sum", I16, [](Expr x) { return cast(U8, clamp(cast(I32, x) + 3, 0, 255)); });
  add("saturate to 12 bits", I32, [](Expr x) { return clamp(x, -2048, 2047); });
  add("saturate off centre", I32, [](Expr x) { return clamp(x, -110, 145); });
  add("quantize", F32, [](Expr x) { return cast(I8, clamp(roundEven(x) + 3, -128, 127)); });
  add("quantize narrowly", F32, [](Expr x) { return cast(I16, clamp(roundEven(x) + -7, -5.5, 200)); });
  add("quantize above 0", F32, [](Expr x) { return cast(U8, clamp(roundEven(x) + 128, 128, 255)); });
  add("divide by zero", I32, [](Expr x) { return x / 0 + x % 0; });
  add("divide by -1", I32, [](Expr x) { return x / -1 + x % -1; });
  add("shift out", I16, [](Expr x) { return (x << 16) + (x >> 40); });
  add("masked shift", I32, [](Expr x) { return x >> (x & 31); });
  add("lowest multiplier", I32, [](Expr x) { return mulHigh(x, INT32_MIN); });
  add("rescale", I8, [](Expr x) { return rescaleTwice(cast(I32, x) << 20, 1518500250, -3); });
  add("sign bit", F32, [](Expr x) { return bitcast(I32, x) >> 31; });
  std::move(all).check();
}

TEST_P(ScalarOps, SmallValuesRescaleExactly) {
  Problems all = problems();
  const Value x = all.input(all.special({I16, {301}}));
  // Scalar cores have shorter ways for values below 2^20 and 2^29. The first multiplier makes many ties.
  for (const int64_t multiplier : {1 << 30, 1518500251, INT32_MAX}) {
    for (const auto& [factor, shift] : {std::pair{1, -2}, {31, 0}, {31, -9}, {31, -25}, {33, -9}, {16383, -14}}) {
      const auto body = [&](Expr a) { return rescaleTwice(cast(I32, a) * factor, multiplier, shift) + -128; };
      all.expect(fmt::format("{} {} {}", multiplier, factor, shift), all.graph().map(body, x));
    }
  }
  std::move(all).check();
}

TEST_P(ScalarOps, AProductRoundsBeforeItIsAdded) {
  Problems all = problems();
  for (const DType dtype : {F32, F64}) {
    const Tensor values = all.ordinary({dtype, {131}});
    const auto squares = [](Expr a, Expr b) { return a * a - b * b; };
    all.expect("equal squares", all.graph().map(squares, all.input(values), all.input(values)));
  }
  // Many of these products round to a tie, which the exact ones are not.
  const auto nearTies = Tensor::generate({F32, {255}}, [](int64_t i) { return Scalar::ofReal(F32, (i + 0.5) / 255); });
  all.expect("quantize", all.graph().map([](Expr x) { return cast(U8, roundEven(x * 255)); }, all.input(nearTies)));
  std::move(all).check();
}

TEST_P(ScalarOps, LookupsClampTheirIndex) {
  Problems all = problems();
  for (const auto& [element, size] : {std::pair{I8, 256}, {I8, 300}, {I16, 513}, {F32, 7}, {Bool, 40}, {I64, 3}}) {
    const Tensor table = all.ordinary({element, {size}});
    const Value any = all.input(all.special({I32, {77}}));
    const Value bytes = all.input(all.ordinary({I8, {301}}));
    all.expect("any index", all.graph().map([&](Expr i) { return lookup(table, i); }, any));
    all.expect("byte index", all.graph().map([&](Expr i) { return lookup(table, cast(I32, i) + 128); }, bytes));
    for (const int64_t lowest : {-200, -128, -5}) {
      const auto requantized = [&](Expr i) {
        return lookup(table, cast(I32, cast(I8, clamp(i - 5, lowest, 127))) + 128);
      };
      all.expect("clamped index", all.graph().map(requantized, any));
      all.expect("small clamped index", all.graph().map([&](Expr i) { return requantized(cast(I32, i) * 2); }, bytes));
    }
  }
  std::move(all).check();
}

TEST_P(ScalarOps, InterpolationGetsTheSlopeAtAndBeyondTheEnds) {
  Problems all = problems();
  for (const Tensor& table : {all.ordinary({I8, {50}}), all.ordinary({U16, {50}})}) {
    const auto slope = [&](const Expr& i) { return cast(I32, lookup(table, i + 1)) - cast(I32, lookup(table, i)); };
    const Value x = all.input(Tensor::generate({I8, {256}}, [](int64_t i) { return Scalar::ofInteger(I8, i); }));
    all.expect("from 0", all.graph().map([&](Expr i) { return slope(abs(cast(I32, i))); }, x));
    all.expect("from below 0", all.graph().map([&](Expr i) { return slope(cast(I32, i)); }, x));
  }
  std::move(all).check();
}

TEST(RareFunctions, CallTheMathsLibrary) {
  Problems all(targetNamed("host"), 1);
  for (const ScalarOp op : operations(ScalarOp::Exp, ScalarOp::Atanh)) {
    addOperation(all, op, F64, {1e-15, 1e-323});
    addOperation(all, op, op < ScalarOp::Tan ? F16 : F32,
                 op < ScalarOp::Tan ? Tolerance{1e-3, 6e-8} : Tolerance{4e-7, 2e-45});
  }
  std::move(all).check({}, /*mayCallLibm=*/true);
}

INSTANTIATE_TEST_SUITE_P(, ScalarOps, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
