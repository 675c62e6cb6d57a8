#pragma once

#include "schedule/program.h"
#include "support/output_files.h"

namespace ingot {

/// Gives the constant region's image piece by piece, in the target's byte order and with zeros for padding.
void writeConstants(const Program& program, const Target& target, const ByteSink& sink);

/// The same bytes as the inside of a C initialiser list, in Glow's layout.
void writeConstantsAsText(const Program& program, const Target& target, const ByteSink& sink);

}  // namespace ingot
