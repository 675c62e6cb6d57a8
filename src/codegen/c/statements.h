#pragma once

#include "codegen/c/helpers.h"
#include "codegen/c/syntax.h"

namespace ingot::c {

/// The lines between a function's braces.
std::string writeBody(Block& body, Helpers& helpers);

}  // namespace ingot::c
