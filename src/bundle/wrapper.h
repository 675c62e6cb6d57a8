// One instance of a bundle in static memory, with typed arrays for its inputs and outputs.
#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot {

std::string wrapperHeaderOf(const Bundle& bundle);
std::string wrapperSourceOf(const Bundle& bundle);

}  // namespace ingot
