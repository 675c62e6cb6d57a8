// The part of a header that says what lies where in the regions.
#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot {

/// Comments and, with the static API, macros.
std::string describeLayout(const Bundle& bundle, const ObjectCode& code);

/// The sizes and the alignment that the static API gives.
std::string regionMacros(const Bundle& bundle);

}  // namespace ingot
