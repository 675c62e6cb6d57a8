// Has a Fourier transform give the power of its bins, if nothing else is asked of them.
//
//   z = fourier(x, kind=half, ...)                       p = fourier(x, kind=power, ...)
//   y = map(re, im) { sqrt(re * re + im * im) }    ->    y = map(p) { sqrt(p) }
//
// Here re and im are slices of z. A sum of z * z along its last axis is found too.
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph findPowers(const Graph& graph);

}  // namespace ingot::passes
