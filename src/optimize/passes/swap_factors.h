// Makes a constant first factor that is mostly zero the filter, where a kernel can skip its zeros. The transposes often
// cancel, as they do after a spectrogram.
//
//   y = matmul(bands, x)       ->    y = transpose(matmul(transpose(x), transpose(bands)))
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph swapFactors(const Graph& graph);

}  // namespace ingot::passes
