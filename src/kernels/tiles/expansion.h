#pragma once

#include <string_view>

namespace ingot {

/// A target with this feature gets plain arithmetic in the place of a tile's own instructions, and may claim wider
/// vectors than it has. So an instruction set's packing and loops can be tested on a processor that lacks it.
inline constexpr std::string_view expandTilesFeature = "expand-tiles";

}  // namespace ingot
