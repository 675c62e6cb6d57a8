#include "kernels/conv/product_kernel.h"

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/conv/depthwise.h"
#include "kernels/conv/tiled.h"
#include "kernels/conv/winograd.h"

namespace ingot {
namespace {

/// A long 1-D convolution is one row, and caches and threads both divide their work by rows.
bool outgrowsCacheAsOneRow(const Node& node, const Target& target) {
  constexpr int64_t shortestGoodRun = 16;
  const auto* conv = node.as<op::Conv>();
  const TensorType& image = node.operands[0].type();
  const std::optional<DataCaches>& caches = target.core().caches;
  return conv && conv->groups == 1 && caches && image.shape.back() >= shortestGoodRun &&
         image.bytes() > caches->secondLevelBytes / 2;
}

/// Each gives null for a problem that it does not suit.
constexpr std::array generators{makeDepthwiseKernel, makeTiledKernel, makeWinogradKernel<2>, makeWinogradKernel<4>};

}  // namespace

std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options,
                                          std::span<const Node* const> uses) {
  const auto isLong = [&](const Node* use) { return outgrowsCacheAsOneRow(*use, options.target); };
  const bool standUp = options.goal == Goal::Ram || isLong(&node) || std::ranges::any_of(uses, isLong);
  ProductProblem problem(node, standUp);
  for (const Node* use : uses) problem.uses.emplace_back(*use, standUp);

  std::unique_ptr<ProductKernel> best;
  double least = 0;
  for (const auto generate : generators) {
    std::unique_ptr<ProductKernel> kernel = generate(node, problem, options);
    if (!kernel) continue;
    double price = uses.empty() ? kernel->price() : 0;
    for (size_t i = 0; i < uses.size(); ++i) {
      const std::unique_ptr<ProductKernel> ofUse = generate(*uses[i], problem.uses[i], options);
      price += ofUse ? ofUse->price() : std::numeric_limits<double>::infinity();
    }
    if (best && price >= least) continue;
    best = std::move(kernel);
    least = price;
  }
  best->addConstants(options);
  return best;
}

}  // namespace ingot
