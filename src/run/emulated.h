#pragma once

#include <memory>

#include "run/runner.h"

namespace ingot {

/// Links the object with the platform's own toolchain, once, and starts the program, on an emulator if need be,
/// for each inference.
std::unique_ptr<Runner> makeEmulatedRunner(ObjectCode code, const Program& program, const Target& target,
                                           const RunOptions& options = {});

}  // namespace ingot
