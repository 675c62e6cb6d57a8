// Constant matrices of integers with a scale for each block of a row.
#pragma once

#include "import/tflite/operation.h"

namespace ingot::tflite {

bool isBlockwise(const Operation& op, int input);

/// Float rows[M, K] times the transpose of that input, [N, K].
Value multiplyBlockwise(const Operation& op, Value rows, int input);

}  // namespace ingot::tflite
