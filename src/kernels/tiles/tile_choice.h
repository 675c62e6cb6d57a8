#pragma once

#include <memory>

#include "kernels/tiles/tile.h"

namespace ingot {

/// The cheapest tile that the target has for the problem, which must outlive it. If the weights have several uses, it
/// is the cheapest with the packing that slows them least. Only prepared inputs can leave it without one.
std::unique_ptr<Tile> chooseTile(const ProductProblem& problem, const KernelOptions& options);

}  // namespace ingot
