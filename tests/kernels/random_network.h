#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace ingot {

/// A small image or audio network in int8 or float32, with what makes row loops hard: strides, dilation, uneven
/// padding, residual branches, concatenation, views, outputs in the middle, and a pooling or dense layer at the end.
Graph randomNetwork(DType dtype, uint64_t seed);

}  // namespace ingot
