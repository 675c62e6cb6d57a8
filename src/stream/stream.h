// Turns a model of whole signals into one that takes them a block at a time, and keeps its own history.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// Imports the model. Where it leaves a streamed axis open, that is so many blocks long.
using WholeGraphs = std::function<Graph(int64_t blocks)>;

/// Refuses, by node, what it cannot make equal to the model. Work that each call must do again is added to `notes`.
/// If it is `updatable`, layers whose weights happen to be equal stay apart.
Graph streamGraph(const WholeGraphs& import, std::span<const StreamedInput> inputs, bool updatable,
                  std::vector<std::string>& notes);

/// The values of a model of whole signals whose last axis is time.
std::unordered_set<Value> valuesEndingInTime(const Graph& graph, std::span<const StreamedInput> inputs);

}  // namespace ingot
