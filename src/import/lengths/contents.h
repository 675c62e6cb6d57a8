#pragma once

#include "import/lengths/length_builder.h"

namespace ingot {

/// For a primitive that reads a shape, or something computed from one: keeps track of the elements of its result, and
/// gives a constant if no length has a say in them.
const Node& addWithContents(LengthBuilder& lengths, const Op& op, const GraphBuilder::Values& operands);

}  // namespace ingot
