// The functions with which an object dumps tensors by itself, as Glow's do.
#pragma once

#include <functional>
#include <string>

#include "codegen/llvm_builder.h"
#include "ingot/debug_options.h"

namespace ingot {

/// Writes the body of `ProbeData::dumper`. `text` gives the address of a string.
void writeDumper(LlvmBuilder& code, GlowDumpOptions::Format format, DType dtype,
                 const std::function<Val(const std::string&)>& text);

}  // namespace ingot
