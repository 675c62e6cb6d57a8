#pragma once

#include <cstdint>

#include "graph/builder.h"

namespace ingot {

/// What lies on either side of "abcd".
enum class Border : uint8_t {
  Reflect,    ///< dcb|abcd|cba
  Symmetric,  ///< cba|abcd|dcb
  Edge,       ///< aaa|abcd|ddd
  Wrap,       ///< bcd|abcd|abc
};

/// Pads with elements of `x` itself, by any amount. A negative amount crops, before the rest is padded.
Value padWithBorder(GraphBuilder& builder, Value x, const Dims& before, const Dims& after, Border border);

}  // namespace ingot
