#pragma once

#include <memory>

#include "run/runner.h"

namespace ingot {

/// Links the object with the platform's own toolchain, once, and starts an emulator for each inference.
std::unique_ptr<Runner> makeEmulatedRunner(const Program& program, const Target& target,
                                           const RunOptions& options = {});

}  // namespace ingot
