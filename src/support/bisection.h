#pragma once

#include <cstdint>

namespace ingot {

/// The last number in (`first`, `last`] that has a property, or else `first`. Those that have it must come first.
template <class Predicate>
int64_t lastWhere(int64_t first, int64_t last, Predicate holds) {
  while (first < last) {
    const int64_t middle = last - (last - first) / 2;
    if (holds(middle)) {
      first = middle;
    } else {
      last = middle - 1;
    }
  }
  return first;
}

}  // namespace ingot
