// Integer tiles for NEON, on AArch64 and 32-bit Arm.
#include "kernels/tiles/machine_builder.h"
#include "kernels/tiles/outer_product.h"

namespace ingot {
namespace {

/// SMLAL and SMLAL2, which the back end makes of 16-bit factors.
MultiplyAdd wideningWords(const ProductProblem& problem) {
  return {.name = "smlal",
          .input = {DType::I16},
          .stored = problem.weightsFit(DType::I8) ? DType::I8 : DType::I16,
          .factor = DType::I16,
          .lanes = 4};
}

/// SMULL and SADALP: pairs of signed bytes. Where each has a unit of its own, the two take as long as one SMLAL.
MultiplyAdd signedPairs(const ProductProblem& problem, const Target& target) {
  const char* name =
      target.architecture == Architecture::AArch64 ? "llvm.aarch64.neon.saddlp" : "llvm.arm.neon.vpaddls";
  return {.name = "sadalp",
          .input = {DType::I8, problem.offsetToSigned(), 2},
          .stored = DType::I8,
          .factor = DType::I8,
          .lanes = 4,
          .work = {.simple = 0.2, .multiplies = 1},
          .temporaries = 3,
          .emit = [name](Val sums, Val x, Val weights) {
            const Val products = convert(x, DType::I16) * convert(weights, DType::I16);
            return sums.builder->opaque(sums + intrinsic(name, sums.type, {products}));
          }};
}

/// SDOT: fours of signed bytes.
MultiplyAdd signedQuads(const ProductProblem& problem, const Target& target) {
  const char* name = target.architecture == Architecture::AArch64 ? "llvm.aarch64.neon.sdot" : "llvm.arm.neon.sdot";
  return {.name = "sdot",
          .input = {DType::I8, problem.offsetToSigned(), 4},
          .stored = DType::I8,
          .factor = DType::I8,
          .lanes = 4,
          .emit = [name](Val sums, Val x, Val weights) { return intrinsic(name, sums.type, {sums, x, weights}); }};
}

}  // namespace

void addNeonTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (!target.has("neon")) return;
  if (isByteProduct(problem, DType::I16) || isWordProduct(problem, DType::I16)) {
    addOuterProductTiles(problem, wideningWords(problem), options, tiles);
  }
  if (target.bigEndian) return;
  if (target.has("dotprod")) {
    addByteTiles(problem, signedQuads(problem, target), options, tiles);
  } else if (target.spec.cpu == "cortex-a57" || target.spec.cpu == "cortex-a72") {
    addByteTiles(problem, signedPairs(problem, target), options, tiles);
  }
}

}  // namespace ingot
