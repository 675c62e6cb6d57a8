// The public `Chip`, and the board that the model of cycles runs.
#pragma once

#include <optional>
#include <string>

#include "cycles/board.h"
#include "ingot/run.h"
#include "target/target.h"

namespace ingot {

/// Nothing for a core that is not modelled. Refuses a chip that cannot be.
std::optional<cycles::Board> boardOf(const Target& target, const Chip& chip);
Chip chipOf(const cycles::Board& board, std::optional<double> megahertz);

/// Sentences on what its cycles assume, and on their error.
std::string describeBoard(const cycles::Board& board);
/// A clause.
std::string whyNotModelled(const Target& target);

}  // namespace ingot
