#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "schedule/program.h"

namespace ingot {

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// Gives the constant region's image piece by piece, in the target's byte order and with zeros for padding.
void writeConstants(const Program& program, const Target& target, const ByteSink& sink);

/// The same bytes as the inside of a C initialiser list, in Glow's layout.
void writeConstantsAsText(const Program& program, const Target& target, const ByteSink& sink);

}  // namespace ingot
