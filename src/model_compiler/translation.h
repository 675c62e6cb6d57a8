#pragma once

#include <string>
#include <vector>

#include "model_compiler/arguments.h"

namespace ingot::model_compiler {

/// The part of `translate` that says how the float model is read.
ModelOptions translateModel(const Arguments& arguments, const FlagSet& flags, std::vector<std::string>& notes);

/// Checks the flags as a whole, and puts them in Ingot's terms. A flag that can have no effect gets a note.
CompileOptions translate(const Arguments& arguments, const FlagSet& flags, std::vector<std::string>& notes);

}  // namespace ingot::model_compiler
