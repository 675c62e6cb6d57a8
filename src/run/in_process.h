#pragma once

#include <memory>

#include "run/runner.h"

namespace ingot {

/// Loads the very object that a bundle would hold. The target must be one that `runsOnHost`.
std::unique_ptr<Runner> makeInProcessRunner(const Program& program, const Target& target, const RunOptions& options);

}  // namespace ingot
