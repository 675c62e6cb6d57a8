// Lets a Fourier transform read int16 samples, pad them, and cut, weigh and pad its frames, so that none of that is
// stored.
//
//   a = map(pcm) { float32(pcm) / 32768 }
//   b = gather(a, frames, axis=1)
//   c = map(b, window) { b * window }                     ->    y = fourier(pcm, window / 32768, kind=half, length=512,
//   d = pad(c, after=[0, 0, 112])                                           size=400, step=160)
//   y = fourier(d, kind=half, length=512, size=512)
#pragma once

#include "graph/graph.h"

namespace ingot::passes {

Graph foldFrames(const Graph& graph);

}  // namespace ingot::passes
