// Reshapes of tensors whose axes vary. Joining an inner axis that varies to an outer one moves the elements together.
#pragma once

#include "import/lengths/length_builder.h"

namespace ingot {

/// The elements of `x` in order, with those extents within that shape. The inference fails unless they are as many.
Value regroup(const LengthBuilder& lengths, Value x, const Extents& extents, const Shape& shape);

/// For a reshape that an importer has worked out from the largest shapes.
Extents extentsAfterReshape(const LengthBuilder& lengths, Value x, const Shape& shape);

}  // namespace ingot
