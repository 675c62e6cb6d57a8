#pragma once

#include <cstdint>
#include <string>

#include "graph/graph.h"

namespace ingot {

/// Interprets three inferences of each graph on seeded inputs, the last of them awkward. Gives the first difference, or
/// nothing. Each float may differ by its own slack, and integers must be equal.
std::string differenceBetween(const Graph& expected, const Graph& actual, uint64_t seed);

using Inference = std::function<std::vector<Tensor>(std::span<const Tensor>)>;
std::string differenceBetween(const Graph& expected, const Inference& actual, uint64_t seed);

}  // namespace ingot
