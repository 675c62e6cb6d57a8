// A cache of keys or values with a fixed number of slots, [batch, heads, slots, size].
#pragma once

#include "import/lengths/quantities.h"
#include "import/onnx/call.h"

namespace ingot::onnx {

/// How the sequences of a batch fill their caches.
struct Filling {
  /// [batch, steps]: the rows that this call writes. Those before are kept.
  Value at;
  int64_t capacity = 0;
  /// Of the longest sequence, after the call.
  Quantity rows;
};

struct Cache {
  /// The operator's output.
  Value present;
  /// The rows that attention reads.
  Value filled;
};

/// The input `port` is the past, if it is there. A past that is a state is ONNX Runtime's shared buffer, whose other
/// rows stay as they are. Otherwise zeros follow each sequence.
Cache extendCache(const Call& call, int port, Value added, const Filling& filling);

}  // namespace ingot::onnx
