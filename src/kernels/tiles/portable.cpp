// Any types on any target, in plain arithmetic. For floats, this is also the best tile of AVX2, AVX-512 and NEON.
#include "kernels/tiles/outer_product.h"

namespace ingot {
namespace {

/// Narrow weights save flash, and save time where each is used only once.
bool keepsWeightsNarrow(const ProductProblem& problem, const Target& target) {
  if (!problem.weights || target.isMicrocontroller() || problem.filter != DType::F16) return true;
  return problem.pixels() == 1 && (target.has("f16c") || target.architecture == Architecture::AArch64);
}

}  // namespace

void addPortableTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  const DType sum = problem.accumulator;
  const int lanes = problem.groupOutputChannels() == 1 ? 1 : target.lanes(sum);
  const bool isFused = isFloat(sum) ? target.architecture != Architecture::X86 || target.has("fma")
                                    : target.has("thumb2") || target.architecture == Architecture::AArch64;
  // A vector unit repeats an element across the lanes as it loads it, but cannot convert it on the way.
  const bool convertsFirst = lanes > 1 && !target.isMicrocontroller();
  addOuterProductTiles(problem,
                       {.name = isFloat(sum) ? "fma" : "mul",
                        .input = {convertsFirst ? sum : problem.input},
                        .stored = keepsWeightsNarrow(problem, target) ? problem.filter : sum,
                        .factor = sum,
                        .lanes = lanes,
                        .cost = (isFused ? 1.0 : 2.0) + (isInteger(sum) && lanes > 1 ? 1 : 0),
                        .temporaries = isFused ? 0 : 1},
                       options, tiles);
}

}  // namespace ingot
