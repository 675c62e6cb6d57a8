// What the kernels for the DSP extension share.
#pragma once

#include "kernels/conv/problem.h"

namespace ingot {

/// Whether SMLAD is the target's best instruction, and can sum the problem's products.
bool suitsSmlad(const ProductProblem& problem, const Target& target);

/// Of both halfwords of two words, each by itself.
Val addHalfwords(Val a, Val b);
Val subtractHalfwords(Val a, Val b);
/// Bytes 0 and 2 of a word as halfwords, or bytes 1 and 3.
Val widenBytes(Val word, DType bytes, bool odd);

}  // namespace ingot
