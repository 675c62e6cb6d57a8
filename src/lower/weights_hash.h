// The identifier that ties weights to their object: the 32-bit FNV-1a hash of the constant region.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/code_builder.h"

namespace ingot {

/// How the weights of an updatable bundle begin: with words in the target's byte order, at these offsets.
namespace preface {
inline constexpr int64_t layoutId = 0;
/// The `WeightsHash` of all that follows it.
inline constexpr int64_t checksum = 4;
/// For each quantised port, a float32 scale and an int32 zero point.
inline constexpr int64_t ports = 8;
inline constexpr int64_t bytesOfPort = 8;
}  // namespace preface

/// What a bundle's function says of some weights.
enum class WeightsVerdict : uint8_t { Good, Damaged, OtherLayout };

class WeightsHash {
 public:
  void add(std::span<const std::byte> bytes);
  uint32_t value() const { return value_; }
  static uint32_t of(std::string_view bytes);

  /// Generates the same, of `count` bytes at an address.
  static Val generate(Val bytes, int64_t count);

 private:
  static constexpr uint32_t start = 2166136261;
  static constexpr uint32_t prime = 16777619;

  uint32_t value_ = start;
};

}  // namespace ingot
