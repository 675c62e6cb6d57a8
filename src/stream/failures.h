// The rows before a signal has begun hold anything, which must not fail a call.
#pragma once

#include <functional>

#include "graph/builder.h"

namespace ingot::stream {

/// Whether the node can fail the inference by what some of its operands hold.
bool mayFail(const Node& node, const std::function<bool(Value)>& isArbitrary);

GraphBuilder::Values zerosLike(GraphBuilder& builder, std::span<const Value> values);

}  // namespace ingot::stream
