#pragma once

namespace ingot::passes {

// Beyond these, a fused loop runs out of registers, and its unrolled copies take more flash than a second loop would.
constexpr int maxFusedOperations = 64;
constexpr int maxFusedArguments = 12;

}  // namespace ingot::passes
