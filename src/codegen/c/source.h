// Programs as one C99 file.
#pragma once

#include "codegen/codegen.h"

namespace ingot {

/// The processor as C sees it: without its vectors, and without the kernels that are written in assembly.
Target targetOfC(Target target);

/// Its `file` is the source, and it has no code bytes or stack. The programs are scheduled for `targetOfC`.
ObjectCode generateC(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options);

}  // namespace ingot
