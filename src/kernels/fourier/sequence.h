#pragma once

#include "graph/butterflies.h"
#include "kernels/val.h"

namespace ingot {

/// Both parts are scalars, or vectors of one length.
using ComplexVal = fft::Complex<Val>;

using ComplexVals = std::vector<ComplexVal>;

/// Complex numbers in memory. Integers are int32 in registers.
class ComplexSequence {
 public:
  static ComplexSequence inPairs(Val first) { return {first, 0}; }
  /// All the real parts and then all the imaginary ones, which vectors need not take apart.
  static ComplexSequence inPlanes(Val first, int64_t count) { return {first, count}; }

  /// Those from `index` on.
  ComplexSequence operator+(ValOrNumber index) const;
  /// `count` of them, `distance` apart.
  std::vector<ComplexSequence> every(int64_t distance, int64_t count) const;
  ComplexVal load(int lanes) const;
  void store(const ComplexVal& z) const;

 private:
  ComplexSequence(Val first, int64_t plane) : first_(first), plane_(plane) {}

  Val first_;
  int64_t plane_;
};

/// Gives `count` elements, or vectors of them, that lie `distance` apart.
using ComplexReader = std::function<ComplexVals(Val first, int64_t distance, int64_t count, int lanes)>;
ComplexReader readerOf(const ComplexSequence& sequence);

ComplexVal reversed(const ComplexVal& z);
/// Takes `chunk` lanes from each in turn.
ComplexVal woven(std::span<const ComplexVal> parts, int chunk);

}  // namespace ingot
