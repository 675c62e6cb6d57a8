#pragma once

#include <exception>
#include <optional>
#include <string>

#include "graph/graph.h"

namespace ingot::stream {

/// The padding that a signal begins with. It costs nothing until the signal meets a history.
struct Lead {
  int64_t rows = 0;
  /// The value of every element; or else row i is a copy of row i + shifts[i].
  std::optional<Scalar> fill;
  Dims shifts;
};

/// One of the model's tensors, of which each call has a block of rows. Counted from the reset, row s of the blocks is
/// row s - delay of the tensor. Before that, and in the lead, they hold anything.
struct Signal {
  Value block;
  int axis = 0;
  /// A reshape may have merged the axis with those before it. It then runs through the rows this many times.
  int64_t groups = 1;
  /// The rows of the model's tensor.
  int64_t extent = 0;
  /// Negative only as far as there is a lead.
  int64_t delay = 0;
  /// The rows from `settled` on would be the same if the input had begun earlier, and those before `ending` if it went
  /// on for longer.
  int64_t settled = 0;
  int64_t ending = 0;
  Lead lead;

  int64_t rows() const { return block.shape()[axis] / groups; }
};

/// The signal from row `first` on.
Signal startingAt(Signal signal, int64_t first);

/// Why a node cannot be computed a block at a time.
struct Obstacle : std::exception {
  explicit Obstacle(std::string reason, int64_t factor = 1) : reason(std::move(reason)), factor(factor) {}

  std::string reason;
  /// It would not be there if the samples always came in this many times larger groups.
  int64_t factor;
  const Node* node = nullptr;
};

/// Such as "the node 'Mean' (reduce)".
std::string describe(const Node& node);

}  // namespace ingot::stream
