#pragma once

#include <string_view>

#include "ingot/options.h"

namespace ingot {

/// Tells `options.progress` that a stage begins.
inline void announce(const CompileOptions& options, std::string_view stage) {
  if (options.progress) options.progress(stage);
}

}  // namespace ingot
