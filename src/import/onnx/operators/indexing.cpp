// Operators that choose elements by indices, which may be known only when the bundle runs.
#include "import/decompose/indexing.h"

#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace {

Results gather(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int axis = call.axis(call.input(0).rank(), 0);
  const Value indices = wrapNegativeIndices(builder, call.input(1), {call.input(0).shape()[axis]});
  return gatherAlong(builder, call.operand(0), indices, axis);
}

/// The second input, whose last axis holds coordinates on the data's axes from `firstAxis` on.
Value coordinatesOf(const Call& call, int64_t firstAxis) {
  const Value data = call.input(0);
  const Value indices = call.inputOfMinimumRank(1, 1);
  const int64_t count = indices.shape().back();
  if (firstAxis < 0 || firstAxis >= indices.rank() || count > data.rank() - firstAxis) {
    invalid("indices of {} do not suit data of {}", toString(indices.type()), toString(data.type()));
  }
  return wrapNegativeIndices(call.builder(), indices, part(data.shape(), firstAxis, firstAxis + count));
}

Results gatherByCoordinates(const Call& call) {
  const int64_t batchAxes = call.integer("batch_dims", 0);
  const Value coordinates = coordinatesOf(call, batchAxes);
  return rearrange(call.builder(), call.operand(0),
                   [&](Value x) { return gatherNd(call.builder(), x, coordinates, static_cast<int>(batchAxes)); });
}

using Scatterer = std::function<Value(Value data, Value updates, std::optional<Combiner>)>;

/// An element's old value counts as one of the terms. Integers round down.
Value scatterMeans(GraphBuilder& builder, Value data, Value updates, const Scatterer& scatter) {
  const DType working = isFloat(data.dtype()) ? workingType(data.dtype()) : DType::I64;
  const auto ones = [&](Value like) { return filled(builder, like.shape(), Scalar::ofInteger(working, 1)); };
  const Value sums = scatter(builder.cast(data, working), builder.cast(updates, working), Combiner::Add);
  const auto divide = [&](Expr sum, Expr count) {
    return cast(data.dtype(), isFloat(working) ? sum / count : sum / count - cast(working, sum % count < 0));
  };
  return builder.map(divide, sums, scatter(ones(data), ones(updates), Combiner::Add));
}

Value scatterWithReduction(const Call& call, const Scatterer& scatter) {
  const std::string_view name = call.choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  const Value data = call.input(0);
  const Value updates = call.input(2);
  if (name == "none") return scatter(data, updates, std::nullopt);
  if (name == "mean") return scatterMeans(call.builder(), data, updates, scatter);
  const bool isLogical = data.dtype() == DType::Bool;
  if (name == "add") return scatter(data, updates, isLogical ? Combiner::Max : Combiner::Add);
  if (name == "mul") return scatter(data, updates, isLogical ? Combiner::Min : Combiner::Mul);
  return scatter(data, updates, name == "min" ? Combiner::Min : Combiner::Max);
}

Results scatterByCoordinates(const Call& call) {
  const Value coordinates = coordinatesOf(call, 0);
  return scatterWithReduction(call, [&](Value data, Value updates, std::optional<Combiner> combiner) {
    return scatterNd(call.builder(), data, coordinates, updates, combiner);
  });
}

/// For each index, the row-major position in `data` of the element that has the index's own coordinates, but the
/// index's value along `axis`. It is -1 if that value is out of range.
Value elementPositions(GraphBuilder& builder, const Shape& data, Value indices, int axis) {
  const int rank = static_cast<int>(data.size());
  if (indices.rank() != rank) invalid("indices of {} do not suit data of {}", toString(indices.type()), toString(data));
  const DType dtype = elementCount(data) > INT32_MAX ? DType::I64 : DType::I32;
  Values coordinates;
  for (int d = 0; d < rank; ++d) {
    if (d != axis && indices.shape()[d] > data[d]) {
      invalid("indices of {} exceed data of {}", toString(indices.type()), toString(data));
    }
    coordinates.push_back(d == axis ? wrapNegativeIndices(builder, indices, {data[d]})
                                    : positions(builder, dtype, indices.shape()[d], d, rank));
  }
  return builder.mapAll(coordinates, [&](std::span<const Expr> at) {
    Expr position = cast(dtype, at[0]);
    for (int d = 1; d < rank; ++d) position = position * data[d] + cast(dtype, at[d]);
    return select((at[axis] >= 0) & (at[axis] < data[axis]), position, -1);
  });
}

Value gatherEach(GraphBuilder& builder, Value x, Value indices, int axis) {
  return builder.gather(mergeAxes(builder, x, 0, x.rank()), elementPositions(builder, x.shape(), indices, axis), 0);
}

/// Elements after the indices' axes move together.
Value scatterEach(GraphBuilder& builder, Value x, Value indices, Value updates, int axis,
                  std::optional<Combiner> combiner) {
  const Value at = elementPositions(builder, part(x.shape(), 0, indices.rank()), indices, axis);
  const Value rows = mergeAxes(builder, x, 0, indices.rank());
  return builder.reshape(scatterNd(builder, rows, insertAxis(builder, at, at.rank()), updates, combiner), x.shape());
}

Results gatherElements(const Call& call) {
  const int axis = call.axis(call.input(0).rank(), 0);
  return rearrange(call.builder(), call.operand(0),
                   [&](Value x) { return gatherEach(call.builder(), x, call.input(1), axis); });
}

Results scatterElements(const Call& call) {
  const int rank = call.input(0).rank();
  return scatterWithReduction(call, [&](Value data, Value updates, std::optional<Combiner> combiner) {
    return scatterEach(call.builder(), data, call.inputOfRank(1, rank), updates, call.axis(rank, 0), combiner);
  });
}

Results tensorScatter(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value cache = call.inputOfMinimumRank(0, 2);
  const Value update = call.inputOfRank(1, cache.rank());
  const int axis = call.axis(cache.rank(), -2);
  if (axis == 0) invalid("its axis cannot be the batch's");
  const bool circular = call.choice("mode", {"linear", "circular"}) == "circular";
  const Value starts = call.inputOrZero(2, DType::I64);
  const Value indices = builder.map(
      [&](Expr start, Expr step) { return circular ? (start + step) % cache.shape()[axis] : start + step; },
      alongAxis(builder, starts, 0, axis + 1), positions(builder, DType::I64, update.shape()[axis], axis, axis + 1));
  return scatterEach(builder, cache, builder.broadcast(indices, part(update.shape(), 0, axis + 1)), update, axis, {});
}

Results reverseSequence(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 2);
  const int batchAxis = wrapAxes({call.integer("batch_axis", 1), call.integer("time_axis", 0)}, 2)[0];
  const Value sequences = moveAxis(builder, x, batchAxis, 0);
  const Value times =
      builder.map([](Expr length, Expr time) { return select(time < length, length - 1 - time, time); },
                  alongAxis(builder, call.input(1), 0, 2), positions(builder, DType::I64, sequences.shape()[1], 1, 2));
  return moveAxis(builder, builder.gather(sequences, times, 1, 1), 0, batchAxis);
}

Results oneHot(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int rank = call.input(0).rank() + 1;
  const int axis = call.axis(rank, -1);
  const int64_t depth = call.knownInteger(1);
  const Value indices = wrapNegativeIndices(builder, builder.cast(call.input(0), DType::I64), {depth});
  const Value values = builder.reshape(call.input(2), {2});
  return builder.map(
      [](Expr index, Expr position, Expr off, Expr on) { return select(equal(index, position), on, off); },
      insertAxis(builder, indices, axis), positions(builder, DType::I64, depth, axis, rank),
      builder.sliceAxis(values, 0, 0, 1), builder.sliceAxis(values, 0, 1, 1));
}

Results triangle(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 2);
  const Value diagonal = call.inputOrZero(1, DType::I64);
  const bool upper = call.flag("upper", true);
  return builder.map(
      [&](Expr value, Expr row, Expr column, Expr k) {
        const Expr offset = cast(DType::I64, column - row);
        return select(upper ? offset >= k : offset <= k, value, Scalar::ofInteger(x.dtype(), 0));
      },
      x, positions(builder, DType::I32, x.shape()[x.rank() - 2], 0, 2),
      positions(builder, DType::I32, x.shape().back(), 1, 2), builder.reshape(diagonal, {}));
}

constexpr Operator indexingTable[] = {
    {"Gather", gather, "axis"},
    {"GatherElements", gatherElements, "axis"},
    {"GatherND", gatherByCoordinates, "batch_dims>=12"},
    {"OneHot", oneHot, "axis"},
    {"ReverseSequence", reverseSequence, "batch_axis time_axis"},
    {"Scatter", scatterElements, "axis"},
    {"ScatterElements", scatterElements, "axis reduction>=16"},
    {"ScatterND", scatterByCoordinates, "reduction>=16"},
    {"TensorScatter", tensorScatter, "axis mode"},
    {"Trilu", triangle, "upper"},
};

}  // namespace

OperatorTable indexingOperators() { return indexingTable; }

}  // namespace ingot::onnx
