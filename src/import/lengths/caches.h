#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace ingot {

/// Gives each of the named states that larger value for its next, so that what is appended to it is written in place.
///
///   past = state[N]; all = append(pad(past), ...)[N + 1]; next past = slice(all)
///   past = state[N + 1]; all = append(past, ...); next past = all
Graph withRoomInCaches(const Graph& graph, const std::map<std::string, Value>& nextOfStates);

}  // namespace ingot
