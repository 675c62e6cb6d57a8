// Checks that keep what a model asks for within reason.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/types.h"

namespace ingot::onnx {

/// Refuses a constant that is too large to compute while importing.
void checkTableSize(const Shape& shape);
/// Refuses a number that no extent, stride or amount of padding could be, so that sums and products cannot overflow.
void checkMagnitudes(const Dims& dims, std::string_view what, int64_t lowest);

}  // namespace ingot::onnx
