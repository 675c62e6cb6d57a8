// Winograd's F(m, 3): m outputs of a 3-tap filter from m + 2 products, at the points 0, 1 and -1 for m = 2. For
// m = 4 they are 0, 2/3, 3/2 and their negatives, which round less than the usual 1 and 2.
// Applied along both axes, it needs 2.25 (m = 2) or 4 (m = 4) times fewer products than a direct 3x3 convolution.
#pragma once

#include <vector>

#include "graph/tensor.h"
#include "kernels/val.h"

namespace ingot {

/// m + 2 inputs to as many factors.
Vals transformInputs(const Vals& inputs);
/// m + 2 products to m outputs.
Vals transformProducts(const Vals& products);

/// Float32 weights [9 * C, O] to a matrix [C, O] for each of the (m + 2)^2 positions. Those in the four
/// corners are the filter's own corners.
std::vector<Tensor> transformFilter(const Tensor& weights, int m);

}  // namespace ingot
