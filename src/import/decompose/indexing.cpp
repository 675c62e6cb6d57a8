#include "import/decompose/indexing.h"

#include <limits>

#include "import/axes.h"
#include "support/error.h"

namespace ingot {
namespace {

/// The data's axes as coordinates see them.
struct IndexedShape {
  Shape batch;
  Shape indexed;
  Shape inner;
};

IndexedShape indexedShapeOf(Value data, Value indices, int batchAxes) {
  if (!isInteger(indices.dtype()) || batchAxes < 0 || batchAxes >= indices.rank() ||
      indices.shape().back() > data.rank() - batchAxes) {
    invalid("coordinates of {} do not suit data of {}", toString(indices.type()), toString(data.type()));
  }
  const auto first = data.shape().begin() + batchAxes;
  const auto last = first + indices.shape().back();
  return {{data.shape().begin(), first}, {first, last}, {last, data.shape().end()}};
}

/// Row-major positions within `extents`, or -1 for coordinates outside them.
Value flattenCoordinates(GraphBuilder& builder, Value indices, const Shape& extents) {
  const Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  if (extents.empty()) return filled(builder, shape, Scalar::ofInteger(DType::I32, 0));
  const bool wide = sizeOf(indices.dtype()) == 8 || elementCount(extents) > std::numeric_limits<int32_t>::max();
  indices = builder.cast(indices, wide ? DType::I64 : DType::I32);
  if (extents.size() == 1) return builder.reshape(indices, shape);

  GraphBuilder::Values coordinates;
  for (int64_t axis = 0; axis < std::ssize(extents); ++axis) {
    coordinates.push_back(builder.reshape(builder.sliceAxis(indices, indices.rank() - 1, axis, 1), shape));
  }
  return builder.mapAll(coordinates, [&](std::span<const Expr> at) {
    Expr position = at[0];
    Expr inside = (at[0] >= 0) & (at[0] < extents[0]);
    for (size_t axis = 1; axis < at.size(); ++axis) {
      position = position * extents[axis] + at[axis];
      inside = inside & (at[axis] >= 0) & (at[axis] < extents[axis]);
    }
    return select(inside, position, -1);
  });
}

}  // namespace

Value wrapNegativeIndices(GraphBuilder& builder, Value indices, const Dims& extents) {
  if (!isInteger(indices.dtype())) invalid("indices must be integers, not {}", toString(indices.type()));
  indices = builder.cast(indices, sizeOf(indices.dtype()) == 8 ? DType::I64 : DType::I32);
  const Shape shape = extents.size() == 1 ? Shape() : Shape{std::ssize(extents)};
  return builder.map([](const Expr& index, const Expr& extent) { return select(index < 0, index + extent, index); },
                     indices, builder.constant(Tensor::ofIntegers({indices.dtype(), shape}, extents)));
}

Value gatherNd(GraphBuilder& builder, Value data, Value indices, int batchAxes) {
  const auto [batch, indexed, inner] = indexedShapeOf(data, indices, batchAxes);
  const Value rows = builder.reshape(data, joined(joined(batch, {elementCount(indexed)}), inner));
  return builder.gather(rows, flattenCoordinates(builder, indices, indexed), batchAxes, batchAxes);
}

Value scatterNd(GraphBuilder& builder, Value data, Value indices, Value updates, std::optional<Combiner> combiner) {
  const auto [batch, indexed, inner] = indexedShapeOf(data, indices, 0);
  const Value positions = flattenCoordinates(builder, indices, indexed);
  if (updates.shape() != joined(positions.shape(), inner)) {
    invalid("updates of {} do not suit coordinates of {} and data of {}", toString(updates.type()),
            toString(indices.type()), toString(data.type()));
  }
  const int64_t count = positions.type().elements();
  const Value rows = builder.reshape(data, {elementCount(indexed), elementCount(inner)});
  const Value flatPositions = builder.reshape(positions, {count});
  const Value flatUpdates = builder.reshape(updates, {count, elementCount(inner)});
  return builder.reshape(builder.scatter(rows, flatPositions, flatUpdates, combiner), data.shape());
}

}  // namespace ingot
