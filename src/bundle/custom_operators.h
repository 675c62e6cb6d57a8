// What a header says of custom operators.
#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot {

/// Whether the header includes ingot_custom.h.
bool needsCustomHeader(const Bundle& bundle, const ObjectCode& code);

/// The functions that the application must define.
std::string declareCustomFunctions(const Bundle& bundle, const ObjectCode& code);

}  // namespace ingot
