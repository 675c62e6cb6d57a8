#include "kernels/conv/product_kernel.h"

#include "kernels/conv/depthwise.h"
#include "kernels/conv/tiled.h"
#include "kernels/conv/winograd.h"

namespace ingot {

std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options) {
  ProductProblem problem(node, /*standUp=*/options.goal == Goal::Ram);
  if (isDepthwise(problem)) return makeDepthwiseKernel(node, std::move(problem), options);
  if (auto winograd = makeWinogradKernel(node, problem, options)) return winograd;
  return makeTiledKernel(node, problem, options);
}

}  // namespace ingot
