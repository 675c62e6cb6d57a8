#include "kernels/conv/product_kernel.h"

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/conv/depthwise.h"
#include "kernels/conv/sparse.h"
#include "kernels/conv/tiled.h"
#include "kernels/tiles/helium_depthwise.h"
#include "kernels/tiles/smlad_depthwise.h"
#include "kernels/winograd/winograd.h"

namespace ingot {
namespace {

/// A long 1-D convolution is one row, and bands, caches and threads all divide their work by rows.
bool isTooLongForOneRow(const Node& node, const Target& target) {
  constexpr int64_t shortestGoodRun = 16;
  const auto* conv = node.as<op::Conv>();
  const TensorType& image = node.operands[0].type();
  const std::optional<DataCaches>& caches = target.core().caches;
  const int64_t longRowBytes = caches ? caches->secondLevelBytes / 2 : 1 << 10;
  return conv && conv->groups == 1 && image.shape.back() >= shortestGoodRun && image.bytes() > longRowBytes;
}

/// Each gives null for a problem that it does not suit.
constexpr std::array generators{makeDepthwiseKernel,
                                makeSmladDepthwiseKernel,
                                makeHeliumDepthwiseKernel,
                                makeTiledKernel,
                                makeStagedKernel,
                                makeFloatWinogradKernel<2>,
                                makeFloatWinogradKernel<4>,
                                makeIntegerWinogradKernel<2>,
                                makeIntegerWinogradKernel<4>,
                                makeScalarWinogradKernel};

std::unique_ptr<ProductKernel> cheapestKernel(const Node& node, const KernelOptions& options,
                                              const FilterSharing& sharing) {
  const std::span<const Node* const> uses = sharing.uses;
  const auto isLong = [&](const Node* use) { return isTooLongForOneRow(*use, options.target); };
  const bool standUp = options.goal == Goal::Ram || isLong(&node) || std::ranges::any_of(uses, isLong);
  ProductProblem problem(node, standUp);
  // A few weights take less room than the code that would find them.
  constexpr int64_t fewestSharedBytes = 256;
  problem.sharesWeights = sharing.constantsDiffer && problem.weights && problem.groups == 1 &&
                          problem.groupWeightBytes() >= fewestSharedBytes;
  for (const Node* use : uses) problem.uses.emplace_back(*use, standUp).sharesWeights = problem.sharesWeights;

  std::unique_ptr<ProductKernel> best;
  double least = 0;
  for (const auto generate : generators) {
    std::unique_ptr<ProductKernel> kernel = generate(node, problem, options);
    if (!kernel || kernel->extraFlashBytes() > options.spareFlashBytes) continue;
    double price = uses.empty() ? kernel->price() : 0;
    for (size_t i = 0; i < uses.size(); ++i) {
      const std::unique_ptr<ProductKernel> ofUse = generate(*uses[i], problem.uses[i], options);
      price += ofUse ? ofUse->price() : std::numeric_limits<double>::infinity();
    }
    if (best && price >= least) continue;
    best = std::move(kernel);
    least = price;
  }
  return best;
}

}  // namespace

std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options,
                                          const FilterSharing& sharing) {
  std::unique_ptr<ProductKernel> kernel = cheapestKernel(node, options, sharing);
  if (std::unique_ptr<Kernel> sparse = makeSparseKernel(node, kernel->price(), options)) return sparse;
  kernel->addConstants(options);
  return kernel;
}

std::optional<FlashOffer> flashOfferOf(const Node& node, const KernelOptions& options) {
  const bool isProduct = node.as<op::Conv>() || (node.as<op::MatMul>() && node.operands[1].stored());
  if (!isProduct || node.results[0].elements() == 0) return std::nullopt;
  const std::unique_ptr<ProductKernel> faster = cheapestKernel(node, options, {});
  if (faster->extraFlashBytes() == 0) return std::nullopt;
  KernelOptions plain = options;
  plain.spareFlashBytes = 0;
  return FlashOffer{cheapestKernel(node, plain, {})->price() - faster->price(), faster->extraFlashBytes()};
}

}  // namespace ingot
