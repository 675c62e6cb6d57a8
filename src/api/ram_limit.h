#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "bundle/bundle.h"

namespace ingot {

/// The fastest bundle whose regions and stack together fit `limit` bytes, with its code. If there is none, the error
/// says what would fit, and which layers need that much. `schedule` gives the fastest whose regions fit some bytes, or
/// else the smallest.
std::pair<Bundle, ObjectCode> fitBundle(int64_t limit, const std::function<Bundle(int64_t)>& schedule);

}  // namespace ingot
