// The wrapper's typed arrays for inputs and outputs.
#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot {

/// For each region that holds tensors, a union of them.
std::string declareUnions(const Bundle& bundle);
/// Each one's array, and its conversion from or to float.
std::string declareTensors(const Bundle& bundle);

}  // namespace ingot
