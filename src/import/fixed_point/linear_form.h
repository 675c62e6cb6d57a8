// The quantised formulas whose integer form does not depend on their scales: those of an updatable model.
#pragma once

#include "import/fixed_point/trace.h"
#include "import/quantization.h"

namespace ingot::fixed_point {

/// Rounds and saturates the traced steps, if they are one scaled integer or a sum of scaled bytes, plus a constant, and
/// perhaps clipped. Null otherwise, and for a function of one byte.
Value quantizeLinearForm(GraphBuilder& builder, const Trace& trace, QuantizedRange range);

}  // namespace ingot::fixed_point
