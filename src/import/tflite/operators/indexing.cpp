// Gathers, scatters and other operators that take tensors of indices.
#include "import/decompose/indexing.h"

#include <algorithm>
#include <cfloat>
#include <vector>

#include "import/axes.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/weights.h"

namespace ingot::tflite {
namespace {

Value indicesIn(const Operation& op, int input) {
  const Value indices = op.input(input);
  if (!isInteger(indices.dtype())) invalid("indices must be integers, not {}", toString(indices.type()));
  return op.builder.cast(indices, sizeOf(indices.dtype()) == 8 ? DType::I64 : DType::I32);
}

Results gather(Operation& op) {
  const auto& options = op.options<schema::GatherOptions>();
  const Value indices = indicesIn(op, 1);
  const int batchAxes = options.batchAxes() < 0 ? options.batchAxes() + indices.rank() : options.batchAxes();
  return op.builder.gather(op.input(0), indices, wrapAxis(options.axis(), op.input(0).rank()), batchAxes);
}

Results gatherByCoordinates(Operation& op) { return gatherNd(op.builder, op.input(0), op.input(1)); }

/// A quantised table stays so, and only the rows that are read become floats.
Results embeddingLookup(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value indices = indicesIn(op, 0);
  const Value rows = builder.gather(op.input(1), indices, 0);
  if (rows.dtype() == op.outputEncoding().dtype) return rows;
  if (isFloat(rows.dtype())) return builder.cast(rows, op.outputEncoding().dtype);

  const Weights table = floatWeights(op, 1, 0);
  const std::vector<double> listed(table.scales.begin(), table.scales.end());
  Shape column(table.value.rank(), 1);
  column[0] = std::ssize(listed);
  const Value scales = builder.constant(Tensor::ofReals({DType::F32, column}, listed));
  const Value reals = builder.map(
      [&](const Expr& x, const Expr& scale) { return cast(DType::F32, cast(table.value.dtype(), x)) * scale; }, rows,
      listed.size() == 1 ? scales : builder.gather(scales, indices, 0));
  return op.outputEncoding().dtype == DType::F16 ? builder.cast(reals, DType::F16) : reals;
}

Results scatterByCoordinates(Operation& op) {
  const Value updates = op.input(1);
  const Value zeros = filled(op.builder, op.integers(2), Scalar::ofInteger(updates.dtype(), 0));
  return scatterNd(op.builder, zeros, op.input(0), updates,
                   updates.dtype() == DType::Bool ? Combiner::Max : Combiner::Add);
}

Results sparseToDense(Operation& op) {
  GraphBuilder& builder = op.builder;
  Value indices = op.input(0);
  if (indices.rank() < 2) indices = builder.reshape(indices, {indices.type().elements(), 1});
  const Value background = builder.broadcast(op.scalarInput(3), op.integers(1));
  return scatterNd(builder, background, indices, builder.broadcast(op.input(2), {indices.shape()[0]}));
}

/// Rows with a negative segment go to a spare one.
template <Combiner Kind>
Results reduceSegments(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value data = op.input(0);
  const Value segments = indicesIn(op, 1);
  const int64_t count = op.integer(2);
  if (segments.rank() > data.rank())
    invalid("segments of {} do not suit {}", toString(segments.type()), toString(data.type()));
  const Shape shape = withAxis({data.shape().begin() + segments.rank(), data.shape().end()}, 0, count + 1);
  const Value rows = builder.map([](const Expr& segment) { return max(segment, -1) + 1; }, segments);
  const Value start =
      builder.map([](const Expr& x) { return x.dtype() == DType::F32 ? clamp(x, -FLT_MAX, FLT_MAX) : x; },
                  builder.constant(identityOf(Kind, data.dtype())));
  const Value coordinates = insertAxis(builder, rows, rows.rank());
  return builder.sliceAxis(scatterNd(builder, builder.broadcast(start, shape), coordinates, data, Kind), 0, 1, count);
}

Results oneHot(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value indices = indicesIn(op, 0);
  const int axis = wrapAxis(op.options<schema::OneHotOptions>().axis(), indices.rank() + 1);
  const Value classes = builder.iota({indices.dtype(), withAxis(Shape(indices.rank(), 1), axis, op.integer(1))}, axis);
  return builder.map([](const Expr& index, const Expr& position, const Expr& on,
                        const Expr& off) { return select(equal(index, position), on, off); },
                     insertAxis(builder, indices, axis), classes, op.scalarInput(2), op.scalarInput(3));
}

Results reverseSequence(Operation& op) {
  GraphBuilder& builder = op.builder;
  const auto& options = op.options<schema::ReverseSequenceOptions>();
  const Value x = op.input(0);
  Dims order{wrapAxis(options.batchAxis(), x.rank()), wrapAxis(options.sequenceAxis(), x.rank())};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != order[0] && axis != order[1]) order.push_back(axis);
  }
  const Value sequences = builder.transpose(x, order);
  const Value lengths = builder.reshape(indicesIn(op, 1), {sequences.shape()[0], 1});
  const Value sources =
      builder.map([](const Expr& length, const Expr& t) { return select(t < length, length - 1 - t, t); }, lengths,
                  builder.iota({lengths.dtype(), {sequences.shape()[1]}}, 0));
  return builder.transpose(builder.gather(sequences, sources, 1, 1), invertPermutation(order));
}

/// `matrices` with `diagonal` on their diagonals.
Value withDiagonal(GraphBuilder& builder, Value matrices, Value diagonal) {
  const int rank = matrices.rank();
  if (rank < 2) invalid("{} is no matrix", toString(matrices.type()));
  const int64_t height = matrices.shape()[rank - 2];
  const int64_t length = std::min(height, matrices.shape().back());
  if (diagonal.shape() != replaced(withoutAxis(matrices.shape(), rank - 1), rank - 2, length)) {
    invalid("a diagonal of {} does not suit {}", toString(diagonal.type()), toString(matrices.type()));
  }
  const Value byRow = padAxis(builder, diagonal, rank - 2, 0, height - length, Scalar());
  return builder.map([](const Expr& row, const Expr& column, const Expr& on,
                        const Expr& off) { return select(equal(row, column), on, off); },
                     builder.iota({DType::I32, {height, 1}}, 0),
                     builder.iota({DType::I32, {matrices.shape().back()}}, 0), insertAxis(builder, byRow, rank - 1),
                     matrices);
}

Results setDiagonal(Operation& op) { return withDiagonal(op.builder, op.input(0), op.input(1)); }

Results diagonalMatrix(Operation& op) {
  const Value x = op.input(0);
  const Shape shape = withAxis(x.shape(), x.rank(), x.shape()[wrapAxis(-1, x.rank())]);
  return withDiagonal(op.builder, filled(op.builder, shape, op.outputEncoding().zero()), x);
}

}  // namespace

OperatorFamily indexingOperators() {
  return {"Indexing",
          {{"EMBEDDING_LOOKUP", embeddingLookup},
           {"GATHER", gather},
           {"GATHER_ND", gatherByCoordinates},
           {"MATRIX_DIAG", diagonalMatrix},
           {"MATRIX_SET_DIAG", setDiagonal},
           {"ONE_HOT", oneHot},
           {"REVERSE_SEQUENCE", reverseSequence},
           {"SCATTER_ND", scatterByCoordinates},
           {"SPARSE_TO_DENSE", sparseToDense},
           {"UNSORTED_SEGMENT_MAX", reduceSegments<Combiner::Max>},
           {"UNSORTED_SEGMENT_MIN", reduceSegments<Combiner::Min>},
           {"UNSORTED_SEGMENT_PROD", reduceSegments<Combiner::Mul>},
           {"UNSORTED_SEGMENT_SUM", reduceSegments<Combiner::Add>}}};
}

}  // namespace ingot::tflite
