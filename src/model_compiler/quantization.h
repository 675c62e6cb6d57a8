// -load-profile, and the flags that steer it.
#pragma once

#include <string>
#include <vector>

#include "model_compiler/arguments.h"

namespace ingot::model_compiler {

void addQuantizationFlags(FlagSet& flags, QuantizationArguments& arguments);

/// The options with which the model is quantised as the flags say. It is tried once, so that a profile that does not
/// suit is refused here. A flag that can have no effect gets a note.
ModelOptions withQuantization(ModelOptions options, const Arguments& arguments, std::vector<std::string>& notes);

}  // namespace ingot::model_compiler
