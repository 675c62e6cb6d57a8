#include "import/onnx/slotted_cache.h"

#include "import/axes.h"
#include "import/lengths/length_builder.h"

namespace ingot::onnx {
namespace {

/// Writes the rows of `added` to each sequence's part of the cache. `at` is [batch, steps].
Value writeToCache(GraphBuilder& builder, Value cache, Value added, Value at) {
  const Shape& shape = cache.shape();
  const Value heads = builder.reshape(builder.iota({DType::I32, {shape[0] * shape[1]}}, 0), {shape[0], shape[1], 1});
  // A row beyond the cache is out of range, and not one of the next head's.
  const auto place = [&](Expr head, Expr row) {
    return select((row >= 0) & (row < shape[2]), head * shape[2] + row, -1);
  };
  const Value rows = builder.map(place, heads, insertAxis(builder, at, 1));
  const Value written =
      builder.scatter(mergeAxes(builder, cache, 0, 3), mergeAxes(builder, rows, 0, 3), mergeAxes(builder, added, 0, 3));
  return builder.reshape(written, shape);
}

}  // namespace

Cache extendCache(const Call& call, int port, Value added, const Filling& filling) {
  GraphBuilder& builder = call.builder();
  const Value past = call.hasInput(port) ? call.inputOfRank(port, 4) : Value();
  const LengthBuilder lengths(builder);
  const Scalar zero = Scalar::ofInteger(added.dtype(), 0);
  const Shape shape = replaced(added.shape(), 2, filling.capacity);
  if (past && replaced(past.shape(), 2, filling.capacity) != shape)
    invalid("a cache of {} does not suit rows of {}", toString(past.type()), toString(added.type()));
  const bool isShared = past && builder.stateNamed(call.node().inputs[port]) && past.shape() == shape;
  const Value before = past ? lengths.resized(past, shape) : filled(builder, shape, zero);
  const auto withZeros = [&](Value x) { return builder.mask(x, 2, lengths.valueOf(filling.rows), zero); };
  // One sequence is appended, so that only its filled rows are copied.
  const auto appended = [&] {
    const Value kept = builder.reshape(builder.sliceAxis(filling.at, 1, 0, 1), {});
    return builder.append(before, kept, added, builder.constant(Scalar::ofInteger(DType::I32, added.shape()[2])), 2);
  };
  const Value written = isShared        ? writeToCache(builder, before, added, filling.at)
                        : shape[0] == 1 ? withZeros(appended())
                                        : writeToCache(builder, withZeros(before), added, filling.at);

  Value cleared = written;
  if (shape[0] > 1) {
    const Value last = alongAxis(builder, builder.sliceAxis(filling.at, 1, added.shape()[2] - 1, 1), 0, 4);
    cleared = builder.map([&](Expr x, Expr row, Expr end) { return select(row <= end, x, zero); }, written,
                          positions(builder, DType::I32, filling.capacity, 2, 4), last);
  }
  Extents extents = lengths.extentsOf(cleared);
  extents[2] = filling.rows;
  return {isShared ? written : cleared, lengths.declare(cleared, extents)};
}

}  // namespace ingot::onnx
