#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "schedule/program.h"

namespace ingot {

/// Where a value should be computed so that nothing has to copy it there later.
using Destinations = std::unordered_map<Value, View>;

/// Carries destinations backwards through the nodes that only move data: an operand of a concatenation or padding is
/// best computed inside the result. `suits` tells whether a value's kernels can work with a layout.
void propagateDestinations(std::span<const Node* const> order, Destinations& destinations,
                           const std::function<bool(Value, const Layout&)>& suits,
                           const std::function<View(const Node&)>& allocate);

/// Where each operand of a `Concat` or `Pad` lies within the result.
std::vector<View> partsWithin(const Node& node, const View& result);

}  // namespace ingot
