// A layer's call in parts, for threads to share or for an inference to give way between.
#pragma once

#include <optional>
#include <vector>

#include "schedule/program_builder.h"

namespace ingot {

/// At most that many ranges of one size, a multiple of `granule`, and a shorter one at the end.
std::vector<Range> divideEvenly(int64_t extent, int64_t parts, int64_t granule);
/// The same, but a last one that is shorter than `granule` joins the one before.
std::vector<Range> divideWithoutSliver(int64_t extent, int64_t parts, int64_t granule);

/// Whether the call's first input and its output lie as the partition needs.
bool canDivide(const Call& call, const Partition& partition);
/// With fewer channels than these, a kernel may sum them differently.
int64_t channelGranule(const Call& call, const Target& target);

/// How many rows the kernel computes together, as Winograd's method does. Those need the same input.
int64_t rowGranule(const Kernel& kernel, int64_t rows);

/// The call of a kernel for a range along the partition's axis, with all its rows and scratch of its own. There is none
/// if that kernel cannot work on the tensors where they lie.
std::optional<Call> callOfPart(const Call& whole, KernelPart part, const Partition& partition, Range range,
                               ProgramBuilder& builder);

}  // namespace ingot
