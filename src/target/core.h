// How a family of processors spends its time. `Target` says which instructions it has.
#pragma once

#include <cstdint>
#include <optional>

namespace ingot {

/// The least that current cores of the family have.
struct DataCaches {
  int64_t lineBytes = 0;
  int64_t firstLevelBytes = 0;
  int64_t secondLevelBytes = 0;
};

/// The cycles for which an instruction keeps its unit busy.
struct Timings {
  double simple = 1;
  double multiply = 1;
  double multiplyAdd = 1;
  /// With the product's upper word.
  double longMultiply = 1;
  /// Also a square root.
  double divide = 1;
  double floatMultiplyAdd = 1;
  double load = 1;
  /// A word that a load of several takes after its first.
  double furtherWord = 1;
  double store = 1;
  /// A taken branch.
  double branch = 1;
  /// How many times as long a vector instruction holds its unit. Meanwhile other units can work.
  double vectorBeats = 1;
  /// Until a sum can be added to again.
  double sumLatency = 1;
};

struct Core {
  /// It runs instructions as they come, one at a time: no latency is hidden, and no spill or shuffle is cheap.
  bool inOrder = true;
  /// Code and constants lie in flash, so their bytes count.
  bool runsFromFlash = true;
  /// Only those that are worth blocking loops for.
  std::optional<DataCaches> caches;
  /// A longer loop waits for its instructions; 0 if none does.
  int64_t codeCacheBytes = 0;
  /// Of a cache in front of the flash, from which a small layer's weights are read again without a wait.
  int64_t flashCacheBytes = 0;
  /// The wait for a byte that no cache holds, on a common chip at its full clock.
  double cyclesPerByte = 0;
  Timings timings;
};

struct Target;
const Core& coreOf(const Target& target);

/// The Cortex-M4. It stands for all where a choice must not depend on the target, as in the graph passes.
const Core& typicalCore();

}  // namespace ingot
