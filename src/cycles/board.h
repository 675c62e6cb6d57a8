// The cores whose cycles are modelled, and what the library asks of the plugin.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace ingot::cycles {

enum class Family : uint8_t { Baseline, Mainline, Helium };

struct FlashInterface {
  uint32_t waitStates = 0;
  /// The bytes that one read gives, and that a line of either cache holds.
  uint32_t width = 4;
  uint32_t codeCacheBytes = 0;
  uint32_t dataCacheBytes = 0;
  bool prefetch = true;
};

/// A chip that is often met with a core, at its full clock. The cost model's figures are for it.
struct CommonChip {
  int megahertz = 0;
  uint32_t waitStates = 0;
  uint32_t flashWidth = 4;
  uint32_t codeCacheBytes = 0;
  uint32_t dataCacheBytes = 0;
};

/// The cycles are those of Arm's technical reference manuals; where one gives a range, its middle.
struct CoreModel {
  std::string_view cpu;
  Family family;
  /// The words of code that the core fetches before it needs them.
  int wordsAhead = 0;
  /// What a taken branch to a fixed address adds.
  int refill = 1;
  int multiplyAdd = 1;
  int longMultiply = 1;
  CommonChip common;
  /// Of a profile (bench/data/README.md), and if known of the cost model against a profile (docs/performance.md).
  std::string_view errorOfProfile;
  std::string_view errorOfEstimate;
};

inline constexpr CommonChip stm32g0{64, 2, 8, 16, 0};
inline constexpr CommonChip stm32l4r5{120, 5, 16, 1024, 256};
inline constexpr CommonChip tightlyCoupled{400};

inline constexpr std::string_view unchecked = "Their error is unknown";

inline constexpr std::array coreModels{
    CoreModel{"cortex-m0", Family::Baseline, 1, 2, 1, 1, stm32g0, unchecked, ""},
    CoreModel{
        "cortex-m0plus", Family::Baseline, 1, 1, 1, 1, stm32g0,
        "On int8 networks they were within 3% of a second model, which was up to 18% above hardware on three loops",
        "up to 25%"},
    CoreModel{"cortex-m3", Family::Mainline, 3, 1, 2, 5, stm32l4r5, unchecked, ""},
    CoreModel{"cortex-m4", Family::Mainline, 3, 1, 1, 1, stm32l4r5,
              "On int8 networks they were within 4% of a second model, which was from 11% below hardware to 4% above",
              "up to 10%"},
    CoreModel{"cortex-m55", Family::Helium, 0, 2, 1, 1, tightlyCoupled,
              "On int8 networks they were within 2% of a second model, which has not been compared with hardware",
              "up to 20%"},
};

/// Null if there is none.
inline const CoreModel* modelOf(std::string_view cpu) {
  const auto* found = std::ranges::find(coreModels, cpu, &CoreModel::cpu);
  return found == coreModels.end() ? nullptr : found;
}

struct Board {
  /// A position in `coreModels`.
  uint32_t core = 0;
  FlashInterface flash;
};

/// The plugin's one argument is `request=PATH`, a file that holds this. When the program ends, the
/// plugin replaces it with an `int64_t` of cycles for each call.
struct Request {
  Board board;
  /// In the memory image.
  uint32_t constantsOffset = 0;
  uint32_t constantsBytes = 0;
  uint32_t calls = 0;
};

}  // namespace ingot::cycles
