#pragma once

#include "import/tflite/model.h"

namespace ingot::tflite {

/// Refuses an operator that sets an option which schema.fbs lacks. A new version of an operator brings either that or a
/// new type of operand, which is refused where it is met, so the version's number alone decides nothing.
void refuseNewerOptions(const Model& model, const Operator& op);

}  // namespace ingot::tflite
