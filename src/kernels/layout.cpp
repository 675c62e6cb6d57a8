#include "kernels/layout.h"

#include <algorithm>

#include "support/error.h"

namespace ingot {
namespace {

/// Neighbouring axes that step through memory as one axis would.
struct Run {
  int64_t extent;
  int64_t stride;
};

/// Innermost first, without the axes of extent 1.
std::vector<Run> runsOf(const Layout& layout) {
  std::vector<Run> runs;
  for (int axis = layout.type.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = layout.type.shape[axis];
    if (extent == 1) continue;
    if (!runs.empty() && layout.strides[axis] == runs.back().extent * runs.back().stride) {
      runs.back().extent *= extent;
    } else {
      runs.push_back({extent, layout.strides[axis]});
    }
  }
  return runs;
}

}  // namespace

Layout Layout::dense(TensorType type) {
  Dims strides = denseStrides(type.shape);
  return {std::move(type), std::move(strides), {}};
}

bool Layout::meets(LayoutNeed need) const {
  if (need == LayoutNeed::Any || type.elements() <= 1) return true;
  const int axes = need == LayoutNeed::Dense ? type.rank() : need == LayoutNeed::DenseLastAxis ? 1 : 2;
  int64_t dense = 1;
  for (int axis = type.rank() - 1; axis >= std::max(type.rank() - axes, 0); dense *= type.shape[axis--]) {
    if (type.shape[axis] > 1 && (strides[axis] != dense || (ring && ring->axis == axis))) return false;
  }
  return true;
}

std::optional<Layout> Layout::reshaped(const Shape& shape) const {
  if (shape == type.shape) return *this;
  if (ring) return std::nullopt;
  Layout result = dense({type.dtype, shape});
  if (type.elements() <= 1) return result;

  std::vector<Run> runs = runsOf(*this);
  auto run = runs.begin();
  for (int axis = result.type.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (run->extent == 1) ++run;
    if (run->extent % shape[axis] != 0) return std::nullopt;
    result.strides[axis] = run->stride;
    *run = {run->extent / shape[axis], run->stride * shape[axis]};
  }
  return result;
}

Layout Layout::transposed(const Dims& permutation) const {
  Layout result{{type.dtype, permute(type.shape, permutation)}, permute(strides, permutation), ring};
  if (ring) result.ring->axis = static_cast<int>(invertPermutation(permutation)[ring->axis]);
  return result;
}

Layout Layout::broadcast(const Shape& shape) const {
  ensure(shape.size() == strides.size(), "a layout broadcasts only within its rank");
  Layout result{{type.dtype, shape}, strides, ring};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (type.shape[axis] == 1) result.strides[axis] = 0;
  }
  return result;
}

}  // namespace ingot
