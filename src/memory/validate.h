#pragma once

#include <cstdint>
#include <optional>

#include "ingot/offset_planner.h"

namespace ingot::memory {

/// No size, offset or total exceeds this, so a few of them can be added without overflow.
constexpr int64_t addressLimit = int64_t{1} << 60;

void validateCapacity(std::optional<int64_t> capacity);
void validateSize(int64_t size);
void validateAlignment(int64_t alignment);
/// The least multiple of two alignments, of which the first is known to be valid.
int64_t commonAlignment(int64_t valid, int64_t other);
void validate(const LiveBuffer& buffer);
void validate(const OffsetProblem& problem);

}  // namespace ingot::memory
