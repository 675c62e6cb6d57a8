#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ingot/outline.h"

namespace ingot {

using StatePairs = std::vector<std::pair<std::string, std::string>>;

bool hasPattern(const StatePairs& states);

/// Puts in the place of a pair such as `past_*=present_*` each input and output that it matches with the same text.
/// Refuses one that matches nothing.
StatePairs expandPatterns(const StatePairs& states, const ModelOutline& model);

}  // namespace ingot
