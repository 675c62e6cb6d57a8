#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "schedule/program.h"

namespace ingot {

/// Every call of some steps, those of nested steps included, in the order of the listing.
void forEachCall(std::span<const Step> steps, const std::function<void(const Call&)>& visit);

/// Puts the calls that `replacement` gives in the place of each call, those of nested steps included.
void replaceCalls(Block& block, const std::function<std::vector<Call>(Call)>& replacement);

int64_t scratchOf(const Call& call);
int64_t constantBytesOf(const Program& program, const Call& call);

/// Those that an inference calls, in the order of `Hook`.
std::set<Hook> hooksOf(const Program& program);

/// Whether the step is a call with a `Pace`.
bool isPaced(const Step& step);

/// The share of the inference's modelled cycles that row loops take.
double shareOfRowLoops(const Program& program, const Core& core);

/// Modelled. Every trip of a loop counts, and the dearer side of a branch.
double cyclesOf(std::span<const Step> steps, const Core& core);

}  // namespace ingot
