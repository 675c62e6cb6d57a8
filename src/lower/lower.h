// Programs to the functions of a module, whatever the back end.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "lower/debug_plan.h"
#include "lower/exports.h"

namespace ingot {

class Module;

/// `int SYMBOL(const uint8_t* constants)`, which gives 0 if their `WeightsHash` is `id`.
struct WeightsCheck {
  std::string symbol;
  uint32_t id = 0;
  /// If given, the code knows nothing of `id`. It takes any weights whose preface has this layout and their checksum.
  std::optional<uint32_t> layoutId;
};

/// Adds the entries, and one internal function for each distinct kernel that they call, whose name begins with `name`.
/// With several variants of the target, the least first, each gets its own code, and the entries choose as they run.
void lowerEntries(std::span<const EntryPoint> entries, std::span<const Target> variants, const std::string& name,
                  const std::optional<WeightsCheck>& weightsCheck, const DebugPlan& debug, Module& module);

}  // namespace ingot
