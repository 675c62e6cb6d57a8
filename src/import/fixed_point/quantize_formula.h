// Turns a float formula over integers, whose result is quantised, into integer arithmetic.
//
//   steps = map(sum, scale) { tanh(float32(sum) * scale) * 127 }
//     ->    map(sum, m) { int8(clamp(entry + slope * fraction >> 23, -128, 127)) }, with a table read at sum * m
//
// It runs while a model is imported or quantised, and so defines the model's integers: passes never change those.
#pragma once

#include "graph/builder.h"
#include "import/quantization.h"

namespace ingot {

/// round(steps) + range.zeroPoint + zeroPoints, clamped to the range, as one map that uses no floats. `steps` is made
/// by float maps from integers and constants, and the new map stands for all their sources. `zeroPoints` may be null.
///
/// Before the rounding, the value is less than `mostError` steps from what exact arithmetic gives, and for an 8-bit
/// result nearly always within 1/16 of a step. Null if no such formula is found, and for a function of one 8-bit value,
/// which `tabulate` makes exact. The search goes by the values, so an updatable model gets only linear_form.h.
Value quantizeInIntegers(GraphBuilder& builder, Value steps, const QuantizedRange& range, Value zeroPoints = {},
                         double mostError = 1);

}  // namespace ingot
