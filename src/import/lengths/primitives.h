#pragma once

#include "import/lengths/length_builder.h"

namespace ingot {

/// Adds a primitive of which an operand varies, or that has a body, and gives its results their extents.
///
/// Importers work from the largest shapes. So an operand that does not vary may meet one that does, as a table of
/// positions would, and a slice leaves out as many elements at the end as it does of the largest shape.
const Node& addWithLengths(LengthBuilder& lengths, const Op& op, GraphBuilder::Values operands);

/// How many places a window has along an axis.
Quantity placesOf(const WindowAxis& window, Quantity extent);

}  // namespace ingot
