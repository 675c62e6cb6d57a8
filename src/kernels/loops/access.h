// Loads and stores of strided elements as one vector. They stay between the first element and the last, and a store
// writes only the elements themselves.
#pragma once

#include "kernels/val.h"

namespace ingot {

/// Elements at equal distances.
struct Spacing {
  int count = 1;
  int64_t stride = 0;
};

/// A stride of 0 gives a scalar.
Val loadRow(Val pointer, Spacing row);
/// `x` may be a scalar.
void storeRow(Val pointer, Spacing row, Val x);

/// Lane r * columns.count + c is pointer[r * rows.stride + c * columns.stride]. Two strides of 0 give a scalar.
Val loadTile(Val pointer, Spacing rows, Spacing columns);
void storeTile(Val pointer, Spacing rows, Spacing columns, Val x);

}  // namespace ingot
