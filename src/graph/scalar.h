#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "graph/types.h"

namespace ingot {

/// One value of any element type. Conversions are those of `ScalarOp::Cast`.
class Scalar {
 public:
  Scalar() = default;
  static Scalar ofInteger(DType dtype, int64_t value);
  static Scalar ofReal(DType dtype, double value);
  /// `bits` is the stored form, zero-extended.
  static Scalar ofBits(DType dtype, uint64_t bits);
  /// For floats, the infinities.
  static Scalar lowest(DType dtype);
  static Scalar highest(DType dtype);

  /// Reads the stored form, which need not be aligned.
  static Scalar load(DType dtype, const std::byte* from);
  void store(std::byte* to) const;

  DType dtype() const { return dtype_; }
  uint64_t bits() const { return bits_; }
  int64_t integer() const;
  double real() const;
  Scalar to(DType dtype) const;

  /// Same type and same bits, so NaN equals itself.
  bool operator==(const Scalar&) const = default;

 private:
  Scalar(DType dtype, uint64_t bits) : dtype_(dtype), bits_(bits) {}

  DType dtype_ = DType::F32;
  uint64_t bits_ = 0;
};

/// The shortest text that reads back as the same value.
std::string toString(Scalar value);

}  // namespace ingot
