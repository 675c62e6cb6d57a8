// The sliding windows of convolutions and pools.
#pragma once

#include <vector>

#include "import/onnx/call.h"

namespace ingot::onnx {

using Window = std::vector<WindowAxis>;

/// The spatial extents of a convolution's filter, which is its second input.
Shape kernelOf(const Call& call);

/// From the attributes "strides", "dilations" and "pads" alone.
Window explicitWindow(const Call& call, const Shape& kernel);
/// Also heeds "auto_pad", for an input with the given spatial extents.
Window slidingWindow(const Call& call, const Shape& kernel, const Shape& input);

/// How many times the window fits along each axis.
Shape outputExtents(const Window& window, const Shape& input);

/// For each place of the window and each tap, in row-major order: the position that it reads, or -1 in the padding.
/// A position is the sum of the coordinates times `strides`.
Dims tapPositions(const Window& window, const Shape& input, const Dims& strides);

}  // namespace ingot::onnx
