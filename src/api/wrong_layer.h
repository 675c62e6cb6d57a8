#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ingot/options.h"

namespace ingot {

/// Compiles the optimised graph so that it shows every result, and runs one inference for each list of inputs. Says
/// which layer first differs from the interpreter, and how; nothing if each agrees alone.
std::optional<std::string> firstWrongLayer(const Graph& graph, const CompileOptions& options,
                                           std::span<const std::vector<Tensor>> inputs, double tolerance);

}  // namespace ingot
