#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace ingot {

/// A small graph that is dense with the patterns that passes look for. Odd seeds compute in int8, so exactly.
Graph randomGraph(uint64_t seed);

}  // namespace ingot
