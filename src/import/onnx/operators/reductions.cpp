#include <algorithm>
#include <limits>

#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/near_one.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace {

/// Gives a result that still has the reduced axes.
using Reduction = Value (*)(GraphBuilder&, Value x, const Dims& axes);

Value dropAxes(const Call& call, Value x, const Dims& axes) {
  if (call.flag("keepdims", true)) return x;
  Shape shape;
  for (int d = 0; d < x.rank(); ++d) {
    if (std::ranges::count(axes, d) == 0) shape.push_back(x.shape()[d]);
  }
  return call.builder().reshape(x, shape);
}

template <Reduction Reduce>
Results reduction(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const Dims axes = reducedAxes(call);
  return dropAxes(call, builder.cast(Reduce(builder, widen(builder, x), axes), x.dtype()), axes);
}

Value asReal(GraphBuilder& builder, Value x) { return isFloat(x.dtype()) ? x : builder.cast(x, DType::F64); }

template <Combiner How>
Value combine(GraphBuilder& builder, Value x, const Dims& axes) {
  return builder.reduce(x, How, axes);
}

constexpr Reduction sum = combine<Combiner::Add>;

Value mean(GraphBuilder& builder, Value x, const Dims& axes) {
  const int64_t count = elementCount(permute(x.shape(), axes));
  const DType accumulator = isInteger(x.dtype()) && sizeOf(x.dtype()) < 8 ? DType::I64 : x.dtype();
  return builder.map([&](Expr total) { return total / count; }, builder.reduce(x, Combiner::Add, axes, accumulator));
}

/// PyTorch exports a global average pool as a mean, so a quantised one must stay in integers too.
Results reduceMean(const Call& call) {
  if (!call.operand(0).dequantized) return reduction<mean>(call);
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const Dims axes = reducedAxes(call);
  const int64_t count = elementCount(permute(x.shape(), axes));
  const auto add = [&](Value terms, DType accumulator) {
    return builder.reduce(terms, Combiner::Add, axes, accumulator);
  };
  const Value total =
      sumOver(builder, call.operand(0), axes, add, builder.constant(Scalar::ofInteger(DType::I64, count)));
  return dropAxes(call, builder.map([&](Expr y) { return cast(x.dtype(), y / count); }, total), axes);
}

Value sumOfSquares(GraphBuilder& builder, Value x, const Dims& axes) {
  return sum(builder, builder.map([](Expr value) { return value * value; }, x), axes);
}

Value l1Norm(GraphBuilder& builder, Value x, const Dims& axes) {
  return sum(builder, builder.map(ingot::abs, x), axes);
}

Value l2Norm(GraphBuilder& builder, Value x, const Dims& axes) {
  return builder.map(ingot::sqrt, sumOfSquares(builder, asReal(builder, x), axes));
}

Value logSum(GraphBuilder& builder, Value x, const Dims& axes) {
  return builder.map(ingot::log, sum(builder, asReal(builder, x), axes));
}

Value logSumExp(GraphBuilder& builder, Value x, const Dims& axes) {
  x = asReal(builder, x);
  const auto ifFinite = [](Expr value) {
    return select(abs(value) < std::numeric_limits<double>::infinity(), value, 0);
  };
  const Value peak = builder.map(ifFinite, builder.reduce(x, Combiner::Max, axes));
  const Value terms = builder.map([](Expr value, Expr shift) { return exp(value - shift); }, x, peak);
  return builder.map(std::plus(), logSum(builder, terms, axes), peak);
}

template <bool Largest>
Results argExtreme(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const int axis = call.axis(x.rank(), 0);
  const bool last = call.flag("select_last_index");
  const Value found = builder.topK(last ? reverseAxis(builder, x, axis) : x, axis, 1, Largest).second;
  const auto index = [&](Expr i) { return cast(DType::I64, last ? x.shape()[axis] - 1 - i : i); };
  return dropAxes(call, builder.map(index, found), {axis});
}

Results topK(const Call& call) {
  const Value x = call.input(0);
  const int64_t k = call.hasInput(1) ? call.knownInteger(1) : call.integer("k");
  const auto [values, indices] = call.builder().topK(x, call.axis(x.rank(), -1), k, call.flag("largest", true));
  return Values{values, call.builder().cast(indices, DType::I64)};
}

template <Combiner How>
Results cumulative(const Call& call) {
  GraphBuilder& builder = call.builder();
  Value x = widen(builder, call.input(0));
  const int axis = wrapAxis(call.knownInteger(1), x.rank());
  const auto oriented = [&](Value value) { return call.flag("reverse") ? reverseAxis(builder, value, axis) : value; };
  x = oriented(x);
  if (call.flag("exclusive")) x = padAxis(builder, x, axis, 1, -1, identityOf(How, x.dtype()));
  return builder.cast(oriented(builder.cumulate(x, How, axis)), call.input(0).dtype());
}

Results logCumSumExp(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = widen(builder, call.input(0));
  const int axis = call.axis(x.rank(), 0);
  const Value nothing = filled(builder, withoutAxis(x.shape(), axis), Scalar::lowest(x.dtype()));
  const Values results =
      builder.loop(x.shape()[axis], false, {nothing}, [&](GraphBuilder& body, Value i, const Values& sums) {
        return Values(2, body.map(logAddExp, sums[0], body.gather(x, i, axis)));
      });
  return builder.cast(moveAxis(builder, results[1], 0, axis), call.input(0).dtype());
}

constexpr Operator reductionTable[] = {
    {"ArgMax", argExtreme<true>, "axis keepdims select_last_index>=12"},
    {"ArgMin", argExtreme<false>, "axis keepdims select_last_index>=12"},
    {"CumProd", cumulative<Combiner::Mul>, "exclusive reverse"},
    {"CumSum", cumulative<Combiner::Add>, "exclusive reverse"},
    {"LogCumSumExp", logCumSumExp, "axis"},
    {"ReduceL1", reduction<l1Norm>, reductionAttributes},
    {"ReduceL2", reduction<l2Norm>, reductionAttributes},
    {"ReduceLogSum", reduction<logSum>, reductionAttributes},
    {"ReduceLogSumExp", reduction<logSumExp>, reductionAttributes},
    {"ReduceMax", reduction<combine<Combiner::Max>>, reductionAttributes},
    {"ReduceMean", reduceMean, reductionAttributes},
    {"ReduceMin", reduction<combine<Combiner::Min>>, reductionAttributes},
    {"ReduceProd", reduction<combine<Combiner::Mul>>, reductionAttributes},
    {"ReduceSum", reduction<sum>, "axes<13 keepdims noop_with_empty_axes>=13"},
    {"ReduceSumSquare", reduction<sumOfSquares>, reductionAttributes},
    {"TopK", topK, "axis k<10 largest>=11 sorted>=11"},
};

}  // namespace

OperatorTable reductionOperators() { return reductionTable; }

}  // namespace ingot::onnx
