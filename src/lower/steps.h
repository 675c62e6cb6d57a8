#pragma once

#include "lower/debugger.h"
#include "lower/functions.h"

namespace ingot {

/// Turns the export's steps into the body of `entry`.
void writeSteps(const Export& exported, Functions& functions, Function entry, Debugger& debugger);

}  // namespace ingot
