// Turns a model of whole signals into one that takes them a block at a time, and keeps its own history.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace ingot {

/// What the length of a signal is a multiple of.
inline int64_t stepOf(const StreamedInput& stream) { return stream.least ? 1 : stream.block; }

/// Imports the model. Where it leaves a streamed axis open, that is so many steps long.
using WholeGraphs = std::function<Graph(int64_t steps)>;

/// Refuses, by node, what it cannot make equal to the model. Work that each call must do again is added to `notes`.
/// If it is `updatable`, layers whose weights happen to be equal stay apart.
Graph streamGraph(const WholeGraphs& import, std::span<const StreamedInput> inputs, bool updatable,
                  std::vector<std::string>& notes);

/// For a model of whole signals: whether time runs along an axis of one of its values.
std::function<bool(Value, size_t axis)> timeAxesOf(const Graph& graph, std::span<const StreamedInput> inputs);

}  // namespace ingot
