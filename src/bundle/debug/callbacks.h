// What the user of an instrumented bundle gets besides the object.
#pragma once

#include <span>
#include <string>

#include "bundle/debug/debugging.h"

namespace ingot {

/// For the bundle's header. Empty if it calls nothing.
std::string declareCallbacks(const DebugPlan& plan);

/// NAME.layers.jsonl: a JSON object on each line.
std::string layerTableOf(std::span<const ShownLayer> layers);

/// NAME_observer.c, which defines the callbacks with the help of ingot_observer.h.
std::string observerSourceOf(const std::string& bundle, const Debugging& debugging, const DebugOptions& options);

}  // namespace ingot
