#pragma once

#include "schedule/program.h"

namespace ingot {

/// Plays each row loop of a planned program at its final addresses. Every row must be read after it is written and
/// before it is overwritten, by its own tensor, a later lap of its ring or a buffer that trails it.
void verifyRowLoops(const Program& program);

}  // namespace ingot
