#include <algorithm>

#include "import/axes.h"
#include "import/block_product.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/contraction.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

/// By NumPy's rule: a vector gains an axis for the product, and loses it afterwards.
Value multiply(GraphBuilder& builder, Value a, Value b, const Product& product) {
  const Value left = a.rank() == 1 ? insertAxis(builder, a, 0) : a;
  const Value right = b.rank() == 1 ? insertAxis(builder, b, 1) : b;
  const Value result = builder.matmul(left, right, product);
  Shape shape = result.shape();
  if (a.rank() == 1) shape = withoutAxis(shape, result.rank() - 2);
  if (b.rank() == 1) shape.pop_back();
  return builder.reshape(result, shape);
}

/// Null unless the filter is a constant matrix in blocks along its `depthAxis`, and can stay so.
Value productOfBlocks(GraphBuilder& builder, Value x, const Operand& filter, int depthAxis) {
  if (!filter.blocks || filter.blocks->axis != depthAxis || filter.value.rank() != 2) return {};
  const auto& [source, axis, size, bits] = *filter.blocks;
  if (!canPackBlocks(builder, size, source.scale.dtype()) || sizeOf(source.stored.dtype()) > 1 ||
      x.dtype() != filter.value.dtype() || x.shape().back() != filter.value.shape()[axis]) {
    return {};
  }
  const std::optional<Tensor> integers = builder.evaluate(source.stored);
  const std::optional<Tensor> scales = builder.evaluate(source.scale);
  const std::optional<Tensor> zeros = builder.evaluate(source.zero);
  if (!integers || !scales || !zeros) return {};
  return multiplyByBlocks(builder, x, packBlocks(*integers, *scales, *zeros, bits, size, axis));
}

Results matMul(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int rowAxis = call.inputOfMinimumRank(0, 1).rank() - 2;
  const int rank = call.inputOfMinimumRank(1, 1).rank();
  if (const Value packed = productOfBlocks(builder, call.input(0), call.operand(1), 0)) return packed;
  const auto apply = [&](Value a, Value b, const Product& product) { return multiply(builder, a, b, product); };
  return contract(call, {.apply = apply,
                         .filterAxis = rank > 1 ? std::optional(rank - 1) : std::nullopt,
                         .batchAxes = std::max(rank - 2, 0),
                         .inputAxis = rank > 1 && rowAxis >= 0 ? std::optional(rowAxis) : std::nullopt});
}

Value times(GraphBuilder& builder, Value x, double factor) {
  if (factor == 1) return x;
  const DType working = isFloat(x.dtype()) ? workingType(x.dtype()) : DType::F64;
  return builder.map([&](Expr value) { return cast(x.dtype(), cast(working, value) * factor); }, x);
}

Results gemm(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int rank = (call.opset() < 29 ? call.inputOfRank(0, 2) : call.inputOfMinimumRank(0, 1)).rank();
  call.inputOfRank(1, 2);
  const auto rowsOf = [&](Value a) {
    return call.isNonZero("transA") && rank > 1 ? moveAxis(builder, a, rank - 2, rank - 1) : a;
  };
  const int depthAxis = call.isNonZero("transB") ? 1 : 0;
  const auto apply = [&](Value a, Value b, const Product& product) {
    return multiply(builder, rowsOf(a), depthAxis == 1 ? builder.transpose(b, {1, 0}) : b, product);
  };
  Operand result;
  if (call.operand(1).blocks) result = productOfBlocks(builder, rowsOf(call.input(0)), call.operand(1), depthAxis);
  if (!result) result = contract(call, {.apply = apply, .filterAxis = 1 - depthAxis});
  if (const double alpha = call.real("alpha", 1); alpha != 1) result = times(builder, result.value, alpha);

  const double beta = call.real("beta", 1);
  if (!call.hasInput(2) || beta == 0) return result;
  Value bias = call.input(2);
  LengthBuilder(builder).giveEqualRoom(result.value, bias);
  if (broadcastShapes(bias.shape(), result.value.shape()) != result.value.shape()) {
    invalid("a bias of {} does not suit a product of {}", toString(bias.type()), toString(result.value.type()));
  }
  return builder.map(std::plus(), result.value, times(builder, bias, beta));
}

/// Each row meets the matrices of the groups that it selects.
Results groupedMatMul(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfRank(0, 2);
  const Value groups = call.inputOfRank(2, 2);
  if (groups.shape()[0] != x.shape()[0])
    invalid("{} does not select for the rows of {}", toString(groups.type()), toString(x.type()));
  const Value all = moveAxis(builder, call.inputOfRank(1, 3), call.isNonZero("transB") ? 2 : 1, 1);
  // A loop keeps only one selected matrix in memory.
  const int64_t selections = groups.shape()[1];
  const Value list = mergeAxes(builder, groups, 0, 2);
  const Value rows = repeatEach(builder, x, 0, selections);
  const Values products =
      builder.loop(list.shape()[0], false, {}, [&](GraphBuilder& body, Value i, const Values&) -> Values {
        return {multiply(body, body.gather(rows, i, 0), body.gather(all, body.gather(list, i, 0), 0),
                         {workingType(x.dtype())})};
      });
  Value y = builder.reshape(products[0], joined(groups.shape(), {all.shape()[2]}));
  if (call.hasInput(3))
    y = builder.map(std::plus(), y, widen(builder, builder.gather(call.inputOfRank(3, 2), groups, 0)));
  return builder.cast(y, x.dtype());
}

/// One step of Gaussian elimination with partial pivoting on matrices[B, N, N]. It clears the column below the
/// diagonal, and multiplies the determinants[B, 1, 1] by the pivot, negated if rows were swapped.
Values eliminate(GraphBuilder& builder, Value column, Value matrices, Value determinants) {
  const int64_t batch = matrices.shape()[0];
  const int64_t size = matrices.shape()[1];
  const Value rows = positions(builder, DType::I32, size, 1, 3);
  const Value at = builder.reshape(column, {1});
  const Value candidates = builder.map([](Expr x, Expr row, Expr k) { return select(row < k, -1, abs(x)); },
                                       builder.gather(matrices, at, 2), rows, column);
  const Value best = builder.topK(candidates, 1, 1, true).second;
  const Value order = builder.map(
      [](Expr row, Expr k, Expr chosen) { return select(equal(row, k), chosen, select(equal(row, chosen), k, row)); },
      rows, column, best);
  const Value swapped = builder.gather(matrices, builder.reshape(order, {batch, size}), 1, 1);
  const Value pivotRow = builder.gather(swapped, at, 1);
  const Value pivot = builder.gather(pivotRow, at, 2);
  const auto subtract = [](Expr x, Expr left, Expr above, Expr p) {
    return select(equal(p, 0), x, x - left / p * above);
  };
  const auto accumulate = [](Expr d, Expr p, Expr k, Expr chosen) { return d * select(equal(k, chosen), p, -p); };
  return {builder.map(subtract, swapped, builder.gather(swapped, at, 2), pivotRow, pivot),
          builder.map(accumulate, determinants, pivot, column, best)};
}

Results determinant(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 2);
  const int64_t size = x.shape().back();
  if (x.shape()[x.rank() - 2] != size) invalid("the matrices of {} are not square", toString(x.type()));
  const Value matrices = mergeAxes(builder, widen(builder, x), 0, x.rank() - 2);
  const Value ones = filled(builder, {matrices.shape()[0], 1, 1}, Scalar::ofInteger(matrices.dtype(), 1));
  const Values results = builder.loop(
      size, false, {matrices, ones},
      [](GraphBuilder& body, Value k, const Values& state) { return eliminate(body, k, state[0], state[1]); });
  return builder.cast(builder.reshape(results[1], part(x.shape(), 0, x.rank() - 2)), x.dtype());
}

constexpr Operator matrixTable[] = {
    {"Det", determinant},
    {"Gemm", gemm, "alpha beta broadcast<7 transA transB"},
    {"GroupedMatMul", groupedMatMul, "transB"},
    {"MatMul", matMul},
};

}  // namespace

OperatorTable matrixOperators() { return matrixTable; }

}  // namespace ingot::onnx
