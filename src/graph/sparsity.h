#pragma once

#include "graph/tensor.h"

namespace ingot {

/// Whether a product may skip the weights of this filter that equal `zero`: it has at least 256, and three in four do.
///
/// For finite inputs that only reorders a sum, since a term of zero changes nothing. And an output does not depend on
/// an input that meets it through a zero, so it need not become NaN where that input is NaN or infinite.
bool isMostlyZero(const Tensor& filter, int64_t zero);

}  // namespace ingot
