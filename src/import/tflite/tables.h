// Functions of quantised numbers as tables, filled as TFLite's reference kernels fill theirs.
#pragma once

#include <cstdint>
#include <functional>

#include "import/tflite/operation.h"

namespace ingot::tflite {

using UnaryFunction = std::function<Expr(const Expr&)>;

/// Maps stored values to stored values. For 8-bit ones the function is evaluated now, and looked up at run time.
Value mapStored(GraphBuilder& builder, Value x, const UnaryFunction& function);

/// Applies a float function to what the operator's input stands for, and rounds the result to the nearest step.
Value mapRealExactly(const Operation& op, const UnaryFunction& function);
/// The same for a smooth function, for which int16 goes through an interpolated table.
Value mapReal(const Operation& op, const UnaryFunction& function);

/// Evenly spaced samples of a function over all int16 inputs, between which `interpolate` draws straight lines.
/// The function is computed in `precision`, a float type.
Tensor sampleInt16(const UnaryFunction& function, DType precision, Quantization input, Quantization output);
/// From int32 in int16's range to the same.
Expr interpolate(const Tensor& samples, const Expr& x);

/// For an int32 `x` that stands for x / (3 * 4096), of at most `bound` in magnitude. The results have 15 fraction bits.
Expr sigmoidInt16(const Expr& x, int64_t bound);
Expr tanhInt16(const Expr& x, int64_t bound);

}  // namespace ingot::tflite
