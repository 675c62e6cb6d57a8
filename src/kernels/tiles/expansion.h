#pragma once

#include <string_view>

namespace ingot {

/// A target with this feature gets the builder's own operations in the place of a tile's instructions, and no tile that
/// exists only in assembly. It is what C sees. It may also claim wider vectors than it has, so that an instruction
/// set's packing and loops can be tested on a processor that lacks it.
inline constexpr std::string_view expandTilesFeature = "expand-tiles";

}  // namespace ingot
