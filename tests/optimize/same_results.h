#pragma once

#include <cstdint>
#include <string>

#include "graph/graph.h"

namespace ingot {

/// Interprets two inferences of each graph on seeded inputs. Gives the first difference, or nothing.
/// Floats may differ by what rounding in another order explains.
std::string differenceBetween(const Graph& expected, const Graph& actual, uint64_t seed);

using Inference = std::function<std::vector<Tensor>(std::span<const Tensor>)>;
std::string differenceBetween(const Graph& expected, const Inference& actual, uint64_t seed);

}  // namespace ingot
