#pragma once

#include "graph/builder.h"

namespace ingot {

/// `op::Fourier` on floats, for any length and any frame that is not longer. The window may be null.
Value fourierTransform(GraphBuilder& builder, Value x, const op::Fourier& transform, Value window = {});

/// The same for whole lines, from x[lines, samples, parts] to [lines, bins, parts]. They are first cropped, or padded
/// with zeros, to what the length needs.
Value transformLines(GraphBuilder& builder, Value x, op::Fourier::Kind kind, int64_t length);

}  // namespace ingot
