#include "graph/types.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/error.h"

namespace ingot {
namespace {

struct DTypeFacts {
  std::string_view name;
  int size;
};

constexpr std::array<DTypeFacts, 12> dtypeFacts{{{"bool", 1},
                                                 {"int8", 1},
                                                 {"int16", 2},
                                                 {"int32", 4},
                                                 {"int64", 8},
                                                 {"uint8", 1},
                                                 {"uint16", 2},
                                                 {"uint32", 4},
                                                 {"uint64", 8},
                                                 {"float16", 2},
                                                 {"float32", 4},
                                                 {"float64", 8}}};

// Leaves room to count bytes, and to add a few such counts, in 64 bits.
constexpr int64_t maxElements = int64_t{1} << 56;

DType dtypeOfSize(int bytes, bool (*ofKind)(DType)) {
  for (size_t i = 0; i < dtypeFacts.size(); ++i) {
    if (dtypeFacts[i].size == bytes && ofKind(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  internalError("no integer type has that size");
}

}  // namespace

int sizeOf(DType dtype) { return dtypeFacts[static_cast<size_t>(dtype)].size; }
DType signedIntegerOfSize(int bytes) { return dtypeOfSize(bytes, isSignedInteger); }
DType unsignedIntegerOfSize(int bytes) { return dtypeOfSize(bytes, isUnsignedInteger); }

std::string_view nameOf(DType dtype) { return dtypeFacts[static_cast<size_t>(dtype)].name; }

std::optional<DType> dtypeNamed(std::string_view name) {
  for (size_t i = 0; i < dtypeFacts.size(); ++i) {
    if (dtypeFacts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::string cTypeOf(DType dtype) {
  switch (dtype) {
    case DType::Bool: return "uint8_t";
    case DType::F16: return "uint16_t";
    case DType::F32: return "float";
    case DType::F64: return "double";
    default: return fmt::format("{}_t", nameOf(dtype));
  }
}

int64_t elementCount(const Shape& shape) {
  // An empty shape is bounded too, so that no product of some of its extents overflows.
  int64_t product = 1;
  bool empty = false;
  for (int64_t extent : shape) {
    if (extent < 0) invalid("the shape {} has a negative extent", toString(shape));
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, extent, &product) || product > maxElements) {
      invalid("the shape {} is too large", toString(shape));
    }
  }
  return empty ? 0 : product;
}

Dims denseStrides(const Shape& shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Shape broadcastShapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto extent = result.end() - std::ssize(shorter);
  for (int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) invalid("the shapes {} and {} do not broadcast", toString(a), toString(b));
    ++extent;
  }
  return result;
}

Dims permute(const Dims& dims, const Dims& permutation) {
  Dims result;
  result.reserve(permutation.size());
  for (int64_t axis : permutation) result.push_back(dims.at(axis));
  return result;
}

Dims invertPermutation(const Dims& permutation) {
  Dims inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse.at(permutation[i]) = i;
  return inverse;
}

Dims identityPermutation(int rank) {
  Dims permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

std::string toString(const Dims& dims) {
  std::string text;
  for (int64_t dim : dims) text += (text.empty() ? "" : ", ") + std::to_string(dim);
  return "[" + text + "]";
}

std::string toString(const TensorType& type) { return std::string(nameOf(type.dtype)) + toString(type.shape); }

}  // namespace ingot
