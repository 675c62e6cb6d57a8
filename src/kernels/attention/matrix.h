// Float32 matrices at run-time addresses, and the few things that attention does with them.
#pragma once

#include "kernels/loops/access.h"

namespace ingot {

struct Matrix {
  Val start;
  Spacing rows;
  Spacing columns;

  static Matrix withPitch(Val start, int64_t rows, int64_t columns, int64_t pitch) {
    return {start, {static_cast<int>(rows), pitch}, {static_cast<int>(columns), 1}};
  }

  Val row(Val index) const { return start + index * rows.stride; }
  Matrix someRows(Val first, int64_t count) const {
    return {row(first), {static_cast<int>(count), rows.stride}, columns};
  }
  Matrix someColumns(Val first, int64_t count) const { return transposed().someRows(first, count).transposed(); }
  Matrix transposed() const { return {start, columns, rows}; }
};

/// The rows of `to` are dense.
void copyMatrix(const Matrix& from, const Matrix& to, int lanes);
void clearMatrix(const Matrix& matrix, int lanes);
/// Whether any element is NaN, or larger in size than the limit.
Val exceeds(const Matrix& matrix, float limit, int lanes);

/// c = a x b, or c += a x b, in registers that hold all of c. The rows of b and c are dense. Each sum is made in rising
/// order, so no result depends on how a product is divided.
void multiplyInRegisters(const Matrix& a, const Matrix& b, const Matrix& c, bool adds, int lanes);

}  // namespace ingot
