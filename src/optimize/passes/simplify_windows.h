// Gives convolutions, pools, reductions and matrix products the plainest form that computes the same.
//
//   a convolution's taps that only ever see padding    ->    dropped from the filter
//   a convolution with one window for each image       ->    matmul
//   a convolution or pool over [N, H, 1, C]            ->    the same over [N, 1, H, C]
//   a pool with one window                             ->    reduce
//   a reduction over axes of extent 1                  ->    map
//   a batch of products with one filter                ->    one product with more rows
//   a constant matrix times a column                   ->    a row times the transposed constant
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph simplifyWindows(const Graph& graph);

}  // namespace ingot::passes
