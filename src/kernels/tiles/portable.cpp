// Any types on any target, in plain arithmetic. For floats, this is also the best tile of AVX2, AVX-512 and NEON.
#include "kernels/scalar/cast.h"
#include "kernels/tiles/outer_product.h"

namespace ingot {
namespace {

/// Narrow weights save flash. They save time where each is used only once, and cost none to speak of where an
/// instruction widens them and they would not fit the first cache as floats.
bool keepsWeightsNarrow(const ProductProblem& problem, const Target& target) {
  if (!problem.weights || target.core().runsFromFlash || problem.filter != DType::F16) return true;
  const std::optional<DataCaches>& caches = target.core().caches;
  const bool isLarge = caches && 2 * problem.groupWeightBytes() > caches->firstLevelBytes;
  return (problem.pixels() == 1 || isLarge) && widensFloat16(target);
}

Work plainMultiplyAdd(DType sum, int lanes, bool isFused, const Target& target) {
  if (const double call = softFloatCycles(sum, target)) return {.simple = 2 * call};
  if (isFloat(sum)) return isFused ? Work{.floatMultiplyAdds = 1} : Work{.simple = 1, .multiplies = 1};
  // A vector of 32-bit products takes two turns.
  const double more = lanes > 1 ? 1 : 0;
  return isFused ? Work{.multiplyAdds = 1 + more} : Work{.simple = 1, .multiplies = 1 + more};
}

}  // namespace

void addPortableTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  const DType sum = problem.accumulator;
  const int lanes = problem.groupOutputChannels() == 1 ? 1 : target.lanes(sum);
  const bool isFused = isFloat(sum) ? target.architecture != Architecture::X86 || target.has("fma")
                                    : target.has("thumb2") || target.architecture == Architecture::AArch64;
  // A vector unit repeats an element across the lanes as it loads it, but cannot convert it on the way.
  const bool convertsFirst = lanes > 1 && !target.core().inOrder;
  addOuterProductTiles(problem,
                       {.name = isFloat(sum) ? "fma" : "mul",
                        .input = {convertsFirst ? sum : problem.input},
                        .stored = keepsWeightsNarrow(problem, target) ? problem.filter : sum,
                        .factor = sum,
                        .lanes = lanes,
                        .work = plainMultiplyAdd(sum, lanes, isFused, target),
                        .temporaries = isFused ? 0 : 1},
                       options, tiles);
}

}  // namespace ingot
