// Which axes of a node's operands and results belong together.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/graph.h"

namespace ingot::stream {

/// Whether a node of the loop's body takes, along the axis, the row with the trip's number.
bool takesRowOfTrip(const op::Loop& loop, const Node& reader, int axis);
/// Whether one does so of this operand of the loop.
bool stepsAlong(const op::Loop& loop, size_t operand, int axis);

/// Where the `axis` of a node's result lies in an operand; nothing if each of its rows may read all of the operand.
std::optional<int> operandAxis(const Node& node, size_t operand, int axis);
/// A bit for each axis of the result that has a part of the operand's `axis`. Where the node does not show that, as a
/// custom operator does not, it is the first of the same extent.
uint32_t axesOfResult(const Node& node, int result, size_t operand, int axis);

}  // namespace ingot::stream
