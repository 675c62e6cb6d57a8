#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace ingot::tflite {

/// How often a loop runs, if constants decide it and it is cheap to find out. The first inputs of `trip` are the
/// carried values, of which `start` has those that are known. Its outputs are their next values, then the condition.
std::optional<int64_t> countTrips(const Graph& trip, const std::vector<std::optional<Tensor>>& start);

}  // namespace ingot::tflite
