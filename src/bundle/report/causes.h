#pragma once

#include <map>
#include <span>

#include "bundle/bundle.h"
#include "bundle/report/timeline.h"

namespace ingot {

/// Every byte of a bundle's regions, counted once. Memory that is reused counts as what it holds at its peak.
struct Causes {
  std::map<Purpose, int64_t> bytes;
  int64_t padding = 0;        ///< The rest of the constant region.
  int64_t fragmentation = 0;  ///< The rest of the others.
};

/// There is a timeline for each entry.
Causes causesOf(const Bundle& bundle, std::span<const Timeline> timelines);

}  // namespace ingot
