#pragma once

#include "kernels/kernel.h"

namespace ingot {

/// The indices of a `Gather` or a `Scatter`. Constant ones are checked now, and stored as narrowly as they can be.
class Indices {
 public:
  /// Adds them to the kernel's inputs.
  Indices(Value indices, int64_t extent, Kernel& kernel);

  const Operand& operand(const KernelArguments& arguments) const { return arguments.inputs[input_]; }
  /// Loads one as the target's index type, and fails the inference if it is out of range.
  Val loadChecked(Val pointer) const;

 private:
  int64_t extent_;
  bool areInRange_ = false;
  size_t input_ = 0;
};

}  // namespace ingot
