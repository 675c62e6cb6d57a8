#include <array>
#include <cmath>

#include "graph/forest.h"
#include "graph/interpreter.h"
#include "graph/reference/reference.h"
#include "graph/tensor_buffer.h"

namespace ingot::reference {
namespace {

const Tree::Leaf& leafReached(const Tree& tree, const Tensor& x, int64_t firstFeature) {
  int32_t at = 0;
  while (at >= 0) {
    const Tree::Split& split = tree.splits[at];
    const double feature = x.at(firstFeature + split.feature).real();
    at = (std::isnan(feature) ? split.missingIsLow : feature <= split.threshold) ? split.low : split.high;
  }
  return tree.leaves[~at];
}

}  // namespace

Tensor trees(const Tensor& x, const Forest& forest, const Shape& shape) {
  TensorBuffer result({x.dtype(), shape});
  result.fill(identityOf(forest.combiner, x.dtype()));
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (const Tree& tree : forest.trees) {
      for (const auto& [target, weight] : leafReached(tree, x, row * x.shape()[1])) {
        const int64_t position = row * forest.targets + target;
        const std::array operands{result.at(position), Scalar::ofReal(x.dtype(), weight)};
        result.set(position, evaluate(scalarOpOf(forest.combiner), operands));
      }
    }
  }
  return std::move(result).finish();
}

}  // namespace ingot::reference
