// The values of the flags that fill in `ModelOptions`. A malformed one is a usage error.
#pragma once

#include <string>

#include "ingot/options.h"

namespace ingot::cli {

/// SYMBOL=N
void addDimension(ModelOptions& options, const std::string& text);
/// NAME=1x3x48x192, or NAME= for a scalar.
void addInputShape(ModelOptions& options, const std::string& text);
/// NAME=16000 or NAME=1,2.5,3
void addInputValue(ModelOptions& options, const std::string& text);
/// INPUT=OUTPUT
void addState(ModelOptions& options, const std::string& text);

}  // namespace ingot::cli
