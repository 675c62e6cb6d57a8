#pragma once

#include <span>
#include <string>

#include "codegen/codegen.h"

namespace ingot {

/// Gives the text of the entries' programs, and adds to `map` the lines, labels and variables that a debugger needs.
std::string mapSource(std::span<const EntryPoint> entries, SourceMap& map);

}  // namespace ingot
