#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ingot {

class Functions;

/// `int SYMBOL(const uint8_t* constants)`, which gives 0 if their `WeightsHash` is `id`.
struct WeightsCheck {
  std::string symbol;
  uint32_t id = 0;
  /// If given, the code knows nothing of `id`. It takes any weights whose preface has this layout and their checksum.
  std::optional<uint32_t> layoutId;
};

/// `bytes` is the size of the constant region.
void addWeightsCheck(Functions& functions, const WeightsCheck& check, int64_t bytes);

}  // namespace ingot
