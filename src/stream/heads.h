#pragma once

#include <string>
#include <vector>

#include "stream/signals.h"

namespace ingot::stream {

struct HeadOptions {
  /// Where the model's signal ends, in samples of the first input since the reset.
  int64_t end = 0;
  /// Those whose recurrences go on from the reset. Without them, a recurrence starts again with each window.
  const Signals* continued = nullptr;
};

/// Outputs that have no time axis, for the newest window; or for all that has come, if the model takes any length.
/// What is the same in every window that has it comes out of a history, and the rest is computed again.
std::vector<Value> addHeads(Signals& signals, std::span<const Value> outputs, const HeadOptions& options,
                            std::vector<std::string>& notes);

}  // namespace ingot::stream
