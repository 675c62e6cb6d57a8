#pragma once

#include "graph/builder.h"

namespace ingot {

/// The discrete Fourier transform, unscaled, with exp(sign * 2 pi i ...) as its kernel. From real or complex floats
/// x[rows, length, 1 or 2] to complex ones, [rows, length, 2].
Value fourierTransform(GraphBuilder& builder, Value x, int sign);

}  // namespace ingot
