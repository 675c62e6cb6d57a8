#pragma once

#include "import/tflite/model.h"

namespace ingot::tflite {

using schema::Activation;

/// For floats and plain integers.
Expr activate(const Expr& x, Activation activation);

/// The stored values of `output` that stand for reals in [low, high].
QuantizedRange rangeBetween(const Encoding& output, float low, float high);
/// The stored values of `output` that the activation can give.
QuantizedRange activatedRange(const Encoding& output, Activation activation);

}  // namespace ingot::tflite
