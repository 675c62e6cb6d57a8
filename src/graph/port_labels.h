#pragma once

#include <map>
#include <string>
#include <vector>

namespace ingot {

/// By the name of an input or output. Of int64, the strings whose indices they are; of scores, the classes along the
/// last axis. Nothing that is computed depends on them, so they travel beside the graph.
using PortLabels = std::map<std::string, std::vector<std::string>>;

}  // namespace ingot
