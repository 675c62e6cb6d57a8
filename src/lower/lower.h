// Programs to the functions of a module, whatever the back end.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "lower/debug_plan.h"
#include "lower/exports.h"
#include "lower/weights_check.h"

namespace ingot {

class Module;

/// Adds the entries, and one internal function for each distinct kernel that they call, whose name begins with `name`.
/// With several variants of the target, the least first, each gets its own code, and the entries choose as they run.
void lowerEntries(std::span<const EntryPoint> entries, std::span<const Target> variants, const std::string& name,
                  const std::optional<WeightsCheck>& weightsCheck, const DebugPlan& debug, Module& module);

}  // namespace ingot
