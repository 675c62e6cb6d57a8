#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "graph/interpreter.h"
#include "graph/reference/reference.h"
#include "graph/reference/walk.h"
#include "graph/tensor_buffer.h"
#include "support/error.h"

namespace ingot::reference {
namespace {

void copyElements(const Tensor& from, int64_t fromPosition, TensorBuffer& to, int64_t toPosition, int64_t count) {
  const int size = sizeOf(from.dtype());
  std::copy_n(from.data().data() + fromPosition * size, count * size, to.address(toPosition));
}

template <int size>
void copyWalk(const std::byte* from, Walk walk, std::byte* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i, walk.next()) std::memcpy(to + i * size, from + walk.offset() * size, size);
}

/// result[i] = x[start + i . strides]
Tensor strided(const Tensor& x, const Shape& shape, const Dims& strides, int64_t start = 0) {
  constexpr std::array copies{copyWalk<1>, copyWalk<2>, copyWalk<4>, copyWalk<8>};
  TensorBuffer result({x.dtype(), shape});
  copies[std::countr_zero(static_cast<unsigned>(sizeOf(x.dtype())))](x.data().data(), Walk(shape, strides, start),
                                                                     result.address(0), elementCount(shape));
  return std::move(result).finish();
}

/// Writes `x` into the part of `result` that starts at `corner`.
void paste(const Tensor& x, TensorBuffer& result, const Shape& resultShape, const Dims& corner) {
  const Dims strides = denseStrides(resultShape);
  Shape rows = x.shape();
  const int64_t length = rows.empty() ? 1 : std::exchange(rows.back(), 1);
  Walk walk(rows, strides, std::inner_product(corner.begin(), corner.end(), strides.begin(), int64_t{0}));
  for (int64_t position = 0, count = x.elements(); position < count; position += length, walk.next()) {
    copyElements(x, position, result, walk.offset(), length);
  }
}

std::vector<int64_t> checkedIndices(const Tensor& indices, int64_t extent) {
  std::vector<int64_t> values = indices.integers();
  for (int64_t index : values) {
    if (index < 0 || index >= extent) invalid("the index {} is outside an axis of {} elements", index, extent);
  }
  return values;
}

Tensor prefixOf(const Tensor& x, int axis, const Tensor& length) {
  Shape shape = x.shape();
  shape[axis] = std::clamp<int64_t>(length.at(0).integer(), 0, shape[axis]);
  return strided(x, shape, denseStrides(x.shape()));
}

}  // namespace

Tensor iota(const op::Iota& iota) {
  const Shape& shape = iota.type.shape;
  const int64_t stride = denseStrides(shape)[iota.axis];
  return Tensor::generate(
      iota.type, [&](int64_t position) { return Scalar::ofInteger(DType::I64, position / stride % shape[iota.axis]); });
}

Tensor transpose(const Tensor& x, const Dims& permutation) {
  return strided(x, permute(x.shape(), permutation), permute(denseStrides(x.shape()), permutation));
}

Tensor slice(const Tensor& x, const op::Slice& slice) {
  Dims strides = denseStrides(x.shape());
  const int64_t start = std::inner_product(strides.begin(), strides.end(), slice.starts.begin(), int64_t{0});
  for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= slice.steps[axis];
  return strided(x, slice.shape, strides, start);
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : strided(x, shape, Walk::broadcastStrides(x.shape(), shape));
}

Tensor pad(const Tensor& x, const op::Pad& pad, const Shape& shape) {
  TensorBuffer result({x.dtype(), shape});
  result.fill(pad.value);
  paste(x, result, shape, pad.before);
  return std::move(result).finish();
}

Tensor concat(std::span<const Tensor> parts, int axis, const Shape& shape) {
  TensorBuffer result({parts[0].dtype(), shape});
  Dims corner(shape.size(), 0);
  for (const Tensor& part : parts) {
    paste(part, result, shape, corner);
    corner[axis] += part.shape()[axis];
  }
  return std::move(result).finish();
}

Tensor mask(const Tensor& x, const Tensor& length, const op::Mask& mask) {
  TensorBuffer result(x.type());
  if (mask.fill) result.fill(*mask.fill);
  paste(prefixOf(x, mask.axis, length), result, x.shape(), Dims(x.shape().size(), 0));
  return std::move(result).finish();
}

Tensor append(std::span<const Tensor> operands, int axis) {
  const Shape& shape = operands[0].shape();
  const int64_t length = operands[1].at(0).integer();
  const int64_t count = operands[3].at(0).integer();
  if (length < 0 || count < 0 || count > operands[2].shape()[axis] || length + count > shape[axis]) {
    invalid("{} and {} more do not fit an axis of {} elements", length, count, shape[axis]);
  }
  return concat(std::array{prefixOf(operands[0], axis, operands[1]), prefixOf(operands[2], axis, operands[3])}, axis,
                shape);
}

std::vector<Tensor> slide(std::span<const Tensor> operands, const op::Slide& slide) {
  const int axis = slide.axis;
  const int rank = operands[0].type().rank();
  const auto withRows = [&](int64_t rows) {
    Shape shape = operands[0].shape();
    shape[axis] = rows;
    return shape;
  };
  const int64_t kept = operands[0].shape()[axis];
  const int64_t block = operands[1].shape()[axis];
  const Tensor all = concat(operands.first(2), axis, withRows(kept + block));
  const auto rowsFrom = [&](int64_t first, int64_t rows) {
    op::Slice part{Dims(rank, 0), Dims(rank, 1), withRows(rows)};
    part.starts[axis] = first;
    return slice(all, part);
  };
  const int64_t count = operands.size() > 2 ? std::clamp<int64_t>(operands[2].at(0).integer(), 0, block) : block;
  std::vector<Tensor> results{rowsFrom(count, kept)};
  std::vector<Tensor> pieces;
  for (const int64_t start : slide.starts) pieces.push_back(rowsFrom(start, slide.rows));
  if (!pieces.empty()) results.push_back(concat(pieces, axis, withRows(std::ssize(pieces) * slide.rows)));
  return results;
}

Tensor gather(const Tensor& data, const Tensor& indices, const op::Gather& gather, const Shape& shape) {
  const int64_t extent = data.shape()[gather.axis];
  const std::vector<int64_t> rows = checkedIndices(indices, extent);
  const int64_t blocks = extentOf(data.shape(), 0, gather.axis);
  const int64_t blocksPerBatch = extentOf(data.shape(), gather.batchAxes, gather.axis);
  const int64_t rowsPerBatch = extentOf(indices.shape(), gather.batchAxes, indices.shape().size());
  const int64_t length = extentOf(data.shape(), gather.axis + 1, data.shape().size());
  TensorBuffer result({data.dtype(), shape});
  for (int64_t block = 0; block < blocks; ++block) {
    for (int64_t j = 0; j < rowsPerBatch; ++j) {
      const int64_t row = rows[block / blocksPerBatch * rowsPerBatch + j];
      copyElements(data, (block * extent + row) * length, result, (block * rowsPerBatch + j) * length, length);
    }
  }
  return std::move(result).finish();
}

Tensor scatter(std::span<const Tensor> operands, const op::Scatter& scatter) {
  const Tensor& data = operands[0];
  const Tensor indices = operands.size() > 3 ? prefixOf(operands[1], 0, operands[3]) : operands[1];
  const Tensor& updates = operands[2];
  const int64_t length = extentOf(data.shape(), 1, data.shape().size());
  TensorBuffer result(data);
  int64_t next = 0;
  for (int64_t row : checkedIndices(indices, data.shape()[0])) {
    for (int64_t position = row * length; position < (row + 1) * length; ++position) {
      Scalar value = updates.at(next++);
      if (scatter.combiner) value = evaluate(scalarOpOf(*scatter.combiner), std::array{result.at(position), value});
      result.set(position, value);
    }
  }
  return std::move(result).finish();
}

}  // namespace ingot::reference
