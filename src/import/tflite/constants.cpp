#include "import/tflite/constants.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "graph/tensor_buffer.h"
#include "import/bfloat16.h"
#include "import/packed_integers.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::tflite {
namespace {

static_assert(std::endian::native == std::endian::little, "constants are used as the file stores them");

Dims indexVector(schema::IndexVector type, const void* table) {
  if (table && type == schema::IndexVector::Int32Vector)
    return toDims(static_cast<const schema::Int32Vector*>(table)->values());
  if (table && type == schema::IndexVector::Uint16Vector)
    return toDims(static_cast<const schema::Uint16Vector*>(table)->values());
  if (table && type == schema::IndexVector::Uint8Vector)
    return toDims(static_cast<const schema::Uint8Vector*>(table)->values());
  return {};
}

/// Sparse storage is a tree with a level for each axis and for each axis of a block, and values at the leaves.
class SparseExpansion {
 public:
  SparseExpansion(const schema::Sparsity& sparsity, const TensorType& type, std::span<const std::byte> values)
      : values_(values), elementSize_(sizeOf(type.dtype)), dense_(type) {
    readLevels(sparsity, type.shape);
    if (type.elements() > 0) visit(0, 0, 0);
  }

  Tensor take() && { return std::move(dense_).finish(); }

 private:
  struct Level {
    int64_t extent = 0;
    int64_t stride = 0;  ///< In the dense tensor.
    bool compressed = false;
    Dims segments;  ///< The children of node n are segments[n] to segments[n + 1].
    Dims indices;   ///< Each child's position on the axis.
  };

  void readLevels(const schema::Sparsity& sparsity, const Shape& shape) {
    const Dims order = toDims(sparsity.traversalOrder());
    const Dims blocked = toDims(sparsity.blockedAxes());
    Dims sorted = order;
    std::ranges::sort(sorted);
    const bool isPermutation = !sorted.empty() && sorted[0] == 0 && sorted.back() + 1 == std::ssize(sorted) &&
                               std::ranges::adjacent_find(sorted) == sorted.end();
    if (!isPermutation || blocked.size() > shape.size() || order.size() != shape.size() + blocked.size() ||
        !sparsity.levels() || sparsity.levels()->size() != order.size()) {
      invalid("its sparse levels do not suit its shape");
    }
    Shape extents = shape;
    Dims strides = denseStrides(shape);
    const Dims levelOfAxis = invertPermutation(order);
    for (const int64_t axis : blocked) {
      const int64_t block = sparsity.levels()->Get(levelOfAxis[extents.size()])->extent();
      if (axis < 0 || axis >= std::ssize(shape) || block < 1 || extents[axis] % block != 0) {
        invalid("its sparse blocks do not suit its shape");
      }
      extents.push_back(block);
      strides.push_back(strides[axis]);
      extents[axis] /= block;
      strides[axis] *= block;
    }
    for (size_t i = 0; i < order.size(); ++i) {
      const schema::SparseLevel& level = *sparsity.levels()->Get(i);
      levels_.push_back({extents[order[i]], strides[order[i]], level.compressed(),
                         indexVector(level.segments_type(), level.segments()),
                         indexVector(level.indices_type(), level.indices())});
      if (!std::ranges::is_sorted(levels_.back().segments)) invalid("its sparse segments are out of order");
    }
  }

  void visit(size_t depth, int64_t node, int64_t position) {
    if (depth == levels_.size()) {
      if ((node + 1) * elementSize_ > std::ssize(values_)) invalid("it has too few sparse values");
      std::memcpy(dense_.address(position), &values_[node * elementSize_], elementSize_);
      return;
    }
    const Level& level = levels_[depth];
    if (!level.compressed) {
      for (int64_t i = 0; i < level.extent; ++i) visit(depth + 1, node * level.extent + i, position + i * level.stride);
      return;
    }
    if (node + 1 >= std::ssize(level.segments)) invalid("it has too few sparse segments");
    for (int64_t child = level.segments[node]; child < level.segments[node + 1]; ++child) {
      const int64_t index = child >= 0 && child < std::ssize(level.indices) ? level.indices[child] : -1;
      if (index < 0 || index >= level.extent) invalid("it has a sparse index out of range");
      visit(depth + 1, child, position + index * level.stride);
    }
  }

  std::span<const std::byte> values_;
  int64_t elementSize_;
  std::vector<Level> levels_;
  TensorBuffer dense_;
};

Tensor readAs(DType dtype, const TensorInfo& tensor) {
  const TensorType type{dtype, tensor.shape};
  return withContext(fmt::format("constant '{}'", tensor.name), [&] {
    const int bits = tensor.bits();
    const SharedBytes data = bits < 8 ? unpackIntegers(tensor.data, bits, isSignedInteger(type.dtype)) : tensor.data;
    if (const schema::Sparsity* sparsity = tensor.stored->sparsity()) {
      return SparseExpansion(*sparsity, type, data.span()).take();
    }
    // Some writers round a buffer's size up.
    const int64_t stored = std::ssize(data.span()) / sizeOf(type.dtype);
    if (stored < type.elements() || std::ssize(tensor.data.span()) > roundUp(ceilDiv(type.elements() * bits, 8), 16)) {
      invalid("{} bytes of data do not suit {}", tensor.data.size(), toString(type));
    }
    return Tensor(type, data.share(data.span().first(type.bytes())));
  });
}

}  // namespace

Tensor readConstant(const TensorInfo& tensor) {
  return tensor.isBfloat16() ? widenBfloat16(readAs(DType::U16, tensor)) : readAs(tensor.encoding().dtype, tensor);
}

}  // namespace ingot::tflite
