// How the quantiser runs graphs. The folders that compile come after this one, so its caller brings the compiler.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace ingot::quantizer {

using Tensors = std::vector<Tensor>;

struct Executable {
  std::function<Tensors(std::span<const Tensor> inputs)> run;
  std::function<void()> reset;
};

struct Workshop {
  std::function<Graph(Graph)> optimize;
  /// Of an optimised graph.
  std::function<Executable(Graph)> compile;
  std::function<void(std::string_view stage)> announce;
};

/// What stands beyond a run-time length while calibrating. It is NaN for a float, which spreads to all that is computed
/// from there, and so tells it from the model's own values.
Scalar absentValue(DType dtype);

/// The same computation, with these values as further outputs. One inside a loop gains an axis for the trips. What is
/// unspecified beyond a length becomes the `absentValue`.
Graph withOutputs(const Graph& graph, std::span<const Value> values);

}  // namespace ingot::quantizer
