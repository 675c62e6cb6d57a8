#pragma once

#include <cstdint>
#include <utility>

#include "graph/types.h"

namespace ingot::reference {

/// Steps through a shape in row-major order, and tracks offset = start + sum of index * stride.
class Walk {
 public:
  Walk(Shape shape, Dims strides, int64_t start = 0)
      : shape_(std::move(shape)), strides_(std::move(strides)), index_(shape_.size(), 0), offset_(start) {}

  /// Tracks the position in an array of shape `from` that broadcasts to `to`.
  static Walk broadcasting(const Shape& from, const Shape& to) { return {to, broadcastStrides(from, to)}; }

  static Dims broadcastStrides(const Shape& from, const Shape& to) {
    Dims strides = denseStrides(from);
    for (size_t axis = 0; axis < from.size(); ++axis) {
      if (from[axis] == 1) strides[axis] = 0;
    }
    strides.insert(strides.begin(), to.size() - from.size(), 0);
    return strides;
  }

  const Dims& index() const { return index_; }
  int64_t offset() const { return offset_; }

  void next() {
    for (size_t axis = shape_.size(); axis-- > 0;) {
      offset_ += strides_[axis];
      if (++index_[axis] < shape_[axis]) return;
      offset_ -= strides_[axis] * shape_[axis];
      index_[axis] = 0;
    }
  }

 private:
  Shape shape_;
  Dims strides_;
  Dims index_;
  int64_t offset_;
};

/// The product of the extents of axes [begin, end).
inline int64_t extentOf(const Shape& shape, size_t begin, size_t end) {
  int64_t product = 1;
  for (size_t axis = begin; axis < end; ++axis) product *= shape[axis];
  return product;
}

}  // namespace ingot::reference
