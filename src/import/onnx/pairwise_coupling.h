#pragma once

#include "graph/builder.h"

namespace ingot::onnx {

/// The position of classes i < j in the order (0, 1), (0, 2), ..., (1, 2), ...
constexpr int64_t pairPosition(int64_t i, int64_t j, int64_t classes) {
  return i * (2 * classes - i - 1) / 2 + j - i - 1;
}

/// The probabilities [rows, classes] that agree best with those, [rows, pairs], of each pair's first class against its
/// second: the second method of Wu, Lin and Weng (2004). It stops where LIBSVM does, so that the results are the same.
Value couplePairs(GraphBuilder& builder, Value pairs, int64_t classes);

}  // namespace ingot::onnx
