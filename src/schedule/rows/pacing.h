#pragma once

#include <optional>
#include <span>
#include <vector>

#include "schedule/rows/stage.h"

namespace ingot {

using Stages = std::span<const RowStage>;

/// When the stages of a row loop run. In either way, each keeps its order with the others wherever they share a byte.
struct Pacings {
  std::vector<Pace> earliest;
  /// The same ends, with each stage put off until another needs it.
  std::vector<Pace> latest;
};

/// The periods move all stages through the buffers that they share at one speed. Gives nothing if they would be huge.
std::optional<Pacings> paceStages(Stages stages);

}  // namespace ingot
