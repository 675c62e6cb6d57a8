#pragma once

#include "import/tflite/operation.h"

namespace ingot::tflite {

/// Converts WHILE to a counted loop where constants decide the number of trips, and otherwise to a conditional one.
/// A body whose shapes depend on the trip is unrolled.
Results whileLoop(Operation& op);

}  // namespace ingot::tflite
