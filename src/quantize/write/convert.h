// Carries out a plan.
#pragma once

#include "quantize/write/integer_layers.h"

namespace ingot::quantizer {

struct Converted {
  Graph graph;
  /// What stands for each value of the float graph.
  std::unordered_map<Value, Encoded> values;
};

Converted convert(const Graph& graph, const Plan& plan, const Statistics& statistics, RoundedFilters& filters);

/// The float graph with a last input, an int32: that one of `layersOf` alone is computed as the plan has it.
Graph convertOneAtATime(const Graph& graph, const Plan& plan, const Statistics& statistics, RoundedFilters& filters);

}  // namespace ingot::quantizer
