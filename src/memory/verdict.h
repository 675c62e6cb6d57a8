#pragma once

#include "ingot/offset_planner.h"

namespace ingot::memory {

inline Fit verdictOn(const OffsetPlan& plan, const PlanOptions& options) {
  if (!options.capacity || plan.height <= *options.capacity) return Fit::Fits;
  return plan.lowerBound > *options.capacity ? Fit::Impossible : Fit::GaveUp;
}

}  // namespace ingot::memory
