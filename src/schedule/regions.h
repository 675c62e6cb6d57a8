#pragma once

#include "ingot/offset_planner.h"
#include "schedule/program.h"

namespace ingot {

/// Gives every buffer its offset and every region its size, and drops the buffers that nothing uses. Without `reuse`,
/// no two buffers share a byte.
void planRegions(Program& program, int64_t alignment, bool reuse);

/// The region whose buffers are placed by their lifetimes. If inputs may be overwritten, all working memory lies among
/// them in the mutable region.
Region workingRegion(const Program& program);

/// The lifetimes of the working region's buffers, in the program's order; other buffers have size 0.
OffsetProblem workingProblem(const Program& program);

}  // namespace ingot
