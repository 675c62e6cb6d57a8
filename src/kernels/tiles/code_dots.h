// The instructions that multiply a few unsigned codes by rounded inputs, in each 32-bit lane.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "kernels/val.h"

namespace ingot {

/// All its operands and results are vectors of int32.
struct CodeDot {
  std::string_view name;
  /// Of the codes and the inputs within a lane: int8 or int16.
  DType element = DType::I8;
  /// Adds to partial sums, which start as 0 and may take 32 products.
  std::function<Val(Val partial, Val codes, Val inputs)> step;
  /// Gives the sums that the partial ones stand for.
  std::function<Val(Val partial)> finish = std::identity();
  /// The registers that the partial sums of one take.
  int partialRegisters = 1;
};

/// For codes of so many bits, and inputs from -127 to 127. Nothing where floats are as good.
std::optional<CodeDot> codeDotFor(const Target& target, int bits);

}  // namespace ingot
