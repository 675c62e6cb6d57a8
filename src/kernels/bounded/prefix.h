#pragma once

#include <span>
#include <vector>

#include "kernels/kernel.h"

namespace ingot {

/// A number of leading elements along an axis: the largest of a constant and of some linear functions of lengths.
struct Prefix {
  /// ceil((length * scale + offset) / divisor)
  struct Term {
    Value length;
    int64_t scale = 1;
    int64_t offset = 0;
    int64_t divisor = 1;

    bool operator==(const Term&) const = default;
  };

  int64_t least = 0;
  std::vector<Term> terms;

  static Prefix of(Value length) { return {0, {{length}}}; }

  /// Whether a kernel has anything to gain by it. It would have been made smaller for a constant.
  bool varies(int64_t extent) const { return !terms.empty() && least < extent && extent > 1; }
  /// At least `factor` times as many, and `more`, which may be negative.
  Prefix times(int64_t factor, int64_t more = 0) const;
  /// Rounds up.
  Prefix over(int64_t divisor) const;
  /// Grows to hold the other.
  void include(const Prefix& other);

  bool operator==(const Prefix&) const = default;
};

/// One for each axis.
using Prefixes = std::vector<Prefix>;

Prefixes allOf(const Shape& shape);
bool anyVaries(const Prefixes& prefixes, const Shape& shape);

/// Prefixes whose lengths have become inputs of a kernel.
class BoundPrefixes {
 public:
  BoundPrefixes(Prefixes prefixes, Shape shape, Kernel& kernel);

  /// For each axis an index from 0 to its extent, whatever the lengths are; null where the prefix does not vary.
  Vals emit(const KernelArguments& arguments) const;

 private:
  Prefixes prefixes_;
  Shape shape_;
  /// For each term of each prefix that varies.
  std::vector<size_t> inputs_;
};

/// An int32 length as an index from 0 to `extent`.
Val clampedLength(Val length, int64_t extent);

}  // namespace ingot
