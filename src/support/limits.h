// What Ingot refuses, however valid it is, so that no file can ask for unbounded memory, stack or time.
// docs/limits.md states these.
#pragma once

#include <cstdint>

namespace ingot::limits {

/// Larger files are mapped.
constexpr int64_t copiedFileBytes = int64_t{1} << 28;

}  // namespace ingot::limits
