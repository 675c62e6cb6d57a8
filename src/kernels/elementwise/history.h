// The kernels that keep the history of an `op::Slide`.
#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace ingot {

/// How a history lies in a ring. Each block is written at a position that moves on through one period, and again one
/// period later as far as a piece that begins before may reach. So no piece wraps, and any kernel can read it in place.
struct HistoryRing {
  HistoryRing(const op::Slide& slide, const TensorType& past);

  /// The longest block. A piece begins at least this far into the rows, and less than a period beyond.
  int64_t room = 0;
  int64_t period = 0;
  /// A block whose position is below this is written twice.
  int64_t mirrored = 0;
  /// Of all the rows.
  Layout layout;
  /// Two int32 follow the rows: the next block's position, and the bytes before the latest piece.
  int64_t cursorOffset = 0;

  int64_t bytes() const { return cursorOffset + 8; }
};

/// Takes the block and perhaps its count. Its first output is all the bytes of the ring; with several pieces, it copies
/// them to a second.
std::unique_ptr<Kernel> makeRingKernel(const Node& slide, const KernelOptions& options);

/// Moves the rows of its one dense output towards the first, by `distance`.
std::unique_ptr<Kernel> makeShiftKernel(const TensorType& type, int axis, int64_t distance,
                                        const KernelOptions& options);

}  // namespace ingot
