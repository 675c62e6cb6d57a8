#include "kernels/conv/product_kernel.h"

#include <algorithm>

#include "kernels/conv/depthwise.h"
#include "kernels/conv/tiled.h"
#include "kernels/conv/winograd.h"

namespace ingot {
namespace {

/// A long 1-D convolution is one row, and caches and threads both divide their work by rows.
bool outgrowsCacheAsOneRow(const Node& node, const Target& target) {
  constexpr int64_t longRowBytes = 128 << 10;
  constexpr int64_t shortestGoodRun = 16;
  const auto* conv = node.as<op::Conv>();
  const TensorType& image = node.operands[0].type();
  return conv && conv->groups == 1 && !target.isMicrocontroller() && image.shape.back() >= shortestGoodRun &&
         image.bytes() > longRowBytes;
}

}  // namespace

std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options,
                                          std::span<const Node* const> uses) {
  const auto isLong = [&](const Node* use) { return outgrowsCacheAsOneRow(*use, options.target); };
  const bool standUp = options.goal == Goal::Ram || isLong(&node) || std::ranges::any_of(uses, isLong);
  ProductProblem problem(node, standUp);
  for (const Node* use : uses) problem.uses.emplace_back(*use, standUp);
  if (isDepthwise(problem)) return makeDepthwiseKernel(node, std::move(problem), options);
  if (auto winograd = makeWinogradKernel(node, problem, options)) return winograd;
  return makeTiledKernel(node, problem, options);
}

}  // namespace ingot
