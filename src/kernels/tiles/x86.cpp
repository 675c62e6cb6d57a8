// Exact integer tiles for SSE2, AVX2, AVX-512 and VNNI. VPMADDUBSW saturates, so it is of no use.
#include <fmt/core.h>

#include "kernels/tiles/outer_product.h"

namespace ingot {
namespace {

/// PMADDWD: pairs of 16-bit products.
MultiplyAdd wordPairs(const ProductProblem& problem, const Target& target) {
  const int lanes = target.lanes(DType::I16) / 2;
  const char* name = lanes == 16  ? "llvm.x86.avx512.pmaddw.d.512"
                     : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                  : "llvm.x86.sse2.pmadd.wd";
  return {.name = "pmaddwd",
          .input = {DType::I16, 0, 2},
          .stored = problem.weightsFit(DType::I8) ? DType::I8 : DType::I16,
          .factor = DType::I16,
          .lanes = lanes,
          .cost = 1.3,
          .temporaries = 1,
          .emit = [name](Val sums, Val x, Val weights) { return sums + intrinsic(name, sums.type, {x, weights}); }};
}

/// VPDPBUSD: fours of unsigned times signed bytes.
MultiplyAdd byteQuads(const ProductProblem& problem, const Target& target) {
  const int lanes = target.has("avx512vnni") ? 16 : 8;
  return {.name = "vpdpbusd",
          .input = {DType::U8, problem.input == DType::I8 ? 128 : 0, 4},
          .stored = DType::I8,
          .factor = DType::I8,
          .lanes = lanes,
          .emit = [name = fmt::format("llvm.x86.avx512.vpdpbusd.{}", 32 * lanes)](Val sums, Val x, Val weights) {
            return intrinsic(name, sums.type, {sums, x, weights});
          }};
}

}  // namespace

void addX86Tiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  if (target.architecture != Architecture::X86 || !target.has("sse2")) return;
  if (isByteProduct(problem, DType::I16) || isWordProduct(problem)) {
    addOuterProductTiles(problem, wordPairs(problem, target), options, tiles);
  }
  if (isByteProduct(problem, DType::I8) && (target.has("avx512vnni") || target.has("avxvnni"))) {
    addOuterProductTiles(problem, byteQuads(problem, target), options, tiles);
  }
}

}  // namespace ingot
