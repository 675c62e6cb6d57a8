#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A `Bool` is stored as one byte that holds 0 or 1.
enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64 };

constexpr bool isFloat(DType dtype) { return dtype >= DType::F16; }
constexpr bool isSignedInteger(DType dtype) { return dtype >= DType::I8 && dtype <= DType::I64; }
constexpr bool isUnsignedInteger(DType dtype) { return dtype >= DType::U8 && dtype <= DType::U64; }
constexpr bool isInteger(DType dtype) { return isSignedInteger(dtype) || isUnsignedInteger(dtype); }

int sizeOf(DType dtype);
DType signedIntegerOfSize(int bytes);
DType unsignedIntegerOfSize(int bytes);

/// NumPy's name, such as "int8" or "float32".
std::string_view nameOf(DType dtype);
std::optional<DType> dtypeNamed(std::string_view name);
/// A bool is a `uint8_t`, and a float16 its bits.
std::string cTypeOf(DType dtype);

/// One integer for each axis, or a list of axes.
using Dims = std::vector<int64_t>;
using Shape = Dims;

/// Refuses a negative extent and a product that overflows.
int64_t elementCount(const Shape& shape);
/// Row-major, in elements.
Dims denseStrides(const Shape& shape);
/// By NumPy's rule; refuses shapes that do not broadcast.
Shape broadcastShapes(const Shape& a, const Shape& b);
/// result[i] = dims[permutation[i]]
Dims permute(const Dims& dims, const Dims& permutation);
Dims invertPermutation(const Dims& permutation);
/// 0, 1, ..., rank - 1
Dims identityPermutation(int rank);
/// "[1, 49, 10]"
std::string toString(const Dims& dims);

struct TensorType {
  DType dtype = DType::F32;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return elementCount(shape); }
  int64_t bytes() const { return elements() * sizeOf(dtype); }
  bool operator==(const TensorType&) const = default;
};

/// "int8[1, 49, 10]"
std::string toString(const TensorType& type);

}  // namespace ingot
