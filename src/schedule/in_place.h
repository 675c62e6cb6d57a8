#pragma once

#include "schedule/program.h"

namespace ingot {

/// Whether the call would still be right if `written`, the buffer of its first output, lay on `read`.
bool canShareBuffer(const Call& call, int read, int written);

/// Lets a call write over an input that nothing reads later.
void runInPlace(Program& program);

}  // namespace ingot
