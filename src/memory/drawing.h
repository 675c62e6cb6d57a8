#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ingot/offset_planner.h"

namespace ingot::memory {

struct Drawing {
  std::string title;
  /// These three run in parallel. A name may hold any bytes.
  std::span<const LiveBuffer> buffers;
  std::span<const int64_t> offsets;
  std::span<const std::string> names;
  int64_t height = 0;
  int64_t lowerBound = 0;
};

/// An SVG image with time to the right and addresses upwards. Pointing at a buffer shows its details.
std::string toSvg(const Drawing& drawing);

}  // namespace ingot::memory
