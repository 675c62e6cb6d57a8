#pragma once

#include <cstdint>

#include "ingot/offset_planner.h"

namespace ingot::memory {

/// No size, offset or total exceeds this, so a few of them can be added without overflow.
constexpr int64_t addressLimit = int64_t{1} << 60;

void validateSize(int64_t size);
void validateAlignment(int64_t alignment);
void validate(const LiveBuffer& buffer);
void validate(const OffsetProblem& problem);

}  // namespace ingot::memory
