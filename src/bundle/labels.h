#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot {

/// The header's macros for the tensors that have labels; empty if none has.
std::string describeLabels(const Bundle& bundle);

}  // namespace ingot
