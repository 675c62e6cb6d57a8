// How a transform's first stage gets at a frame.
#pragma once

#include "kernels/fourier/sequence.h"
#include "kernels/loops/effort.h"

namespace ingot {

struct FramePlace {
  const Operand& signals;
  Val signal;
  Val frame;
  /// Null if there is none.
  Val window;
};

/// Gives the frame's samples, weighed and padded, as the points of the transform. Where it can, it reads them where
/// they lie. The two buffers have room for the points; `first` is free again when this returns.
ComplexReader readFrame(const op::Fourier& op, const FramePlace& place, Val first, Val second, const Effort& copying);

/// Those that some frames read, of a signal of `samples`. Neither end falls as the frames rise.
Range samplesOfFrames(const op::Fourier& op, int64_t samples, Range frames);

}  // namespace ingot
