// Lets a convolution or a pool do its own padding where the padded value has no effect on it, and lets a convolution
// pad less where its result is cropped.
//
//   p = pad(x, before=[0, 1, 1, 0], after=[0, 1, 1, 0])
//   y = conv(p, w)                                         ->    y = conv(x, w, before=[1, 1], after=[1, 1])
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph foldPadding(const Graph& graph);

}  // namespace ingot::passes
