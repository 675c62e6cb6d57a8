#pragma once

#include "ingot/offset_planner.h"
#include "schedule/lifetimes.h"

namespace ingot {

/// Gives every buffer its offset and every region its size, and drops the buffers that nothing uses. Without `reuse`,
/// no two buffers share a byte.
void planRegions(Program& program, int64_t alignment, bool reuse, int64_t searchSteps = PlanOptions::defaultSteps);

/// For a planned program whose calls have since been given other constants. Nothing moves in RAM.
void replanConstants(Program& program);

/// The region whose buffers are placed by their lifetimes. If inputs may be overwritten, all working memory lies among
/// them in the mutable region.
Region workingRegion(const Program& program);

/// Whether it is the working region, or one of the banks that take its place.
bool isWorking(const Program& program, Region region);

/// The lifetimes of a region's buffers, in the program's order; other buffers have size 0.
OffsetProblem problemOfRegion(const Program& program, Region region);

/// Lays the region's buffers one after the other, and gives the end of the last.
int64_t placeInTurn(Program& program, Region region);
/// Gives the placeholders their buffers' regions and offsets.
void locatePlaceholders(Program& program);

/// What a buffer takes of the working region, with its padding.
int64_t workingBytes(const Program& program, size_t buffer);
/// For each moment, the sum of that over the live buffers.
Dims liveBytes(const Program& program, const Lifetimes& lifetimes);
/// The most of those.
int64_t peakBytes(const Program& program);

/// The layers that run while the most bytes are live, as positions in `Program::layers`.
std::vector<int> layersAtPeak(const Program& program);

}  // namespace ingot
