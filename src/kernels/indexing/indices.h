#pragma once

#include <optional>

#include "kernels/indexing/index_pattern.h"
#include "kernels/kernel.h"

namespace ingot {

/// The indices of a `Gather` or a `Scatter`. Constant ones are checked now, and stored as narrowly as they can be, or
/// not at all if they follow a pattern.
class Indices {
 public:
  enum class Repeats : uint8_t { InAnyOrder, KeepTheirOrder, OneByOne };

  /// Adds them to the kernel's inputs, unless there is a pattern.
  Indices(Value indices, int64_t extent, Repeats repeats, Kernel& kernel);

  const Shape& shape() const { return shape_; }
  /// Its loops may run in any order.
  const std::optional<IndexPattern>& pattern() const { return pattern_; }

  const Operand& operand(const KernelArguments& arguments) const { return arguments.inputs[input_]; }
  /// Loads one as the target's index type, and fails the inference if it is out of range.
  Val loadChecked(Val pointer) const;

 private:
  Shape shape_;
  int64_t extent_;
  bool areInRange_ = false;
  std::optional<IndexPattern> pattern_;
  size_t input_ = 0;
};

}  // namespace ingot
