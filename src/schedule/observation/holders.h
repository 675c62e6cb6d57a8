#pragma once

#include <unordered_map>
#include <utility>

#include "schedule/program.h"

namespace ingot {

/// Fills in `Layer::tensors` while a block grows. A tensor is tied to the last layer that wrote to its buffer, and not
/// to the buffer, which may yet be merged with another.
class Holders {
 public:
  /// Says that, after the block's steps so far, the value lies in the view.
  void note(Program& program, const Block& block, const Graph& graph, Value value, const View& view);

 private:
  size_t stepsSeen_ = 0;
  /// A layer and one of its outputs, by buffer.
  std::unordered_map<int, std::pair<int, size_t>> writers_;
};

}  // namespace ingot
