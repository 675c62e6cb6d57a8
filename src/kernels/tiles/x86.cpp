// Exact integer tiles for SSE2, AVX2, AVX-512 and VNNI. VPMADDUBSW saturates, so it is of no use.
#include <algorithm>

#include <fmt/core.h>

#include "kernels/lanes.h"
#include "kernels/tiles/machine_builder.h"
#include "kernels/tiles/outer_product.h"
#include "target/variants.h"

namespace ingot {
namespace {

/// The instruction is chosen as the code is generated, since variants with narrower vectors or VNNI share the tile.
Val addWordPairs(Val sums, Val x, Val weights) {
  const Target& target = sums.builder->target();
  const int lanes = std::min(sums.lanes(), nativeLanes(target, DType::I16) / 2);
  if (target.has("avx512vnni") || (target.has("avxvnni") && lanes <= 8)) {
    return intrinsic(fmt::format("llvm.x86.avx512.vpdpwssd.{}", 32 * lanes), sums.type, {sums, x, weights});
  }
  const char* name = lanes == 16  ? "llvm.x86.avx512.pmaddw.d.512"
                     : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                  : "llvm.x86.sse2.pmadd.wd";
  if (lanes == sums.lanes()) return sums + intrinsic(name, sums.type, {x, weights});
  return sums +
         inPiecesOf(lanes, {reinterpret(x, DType::I32), reinterpret(weights, DType::I32)}, [&](const Vals& pairs) {
           return intrinsic(name, pairs[0].type,
                            {reinterpret(pairs[0], DType::I16), reinterpret(pairs[1], DType::I16)});
         });
}

/// PMADDWD: pairs of 16-bit products.
MultiplyAdd wordPairs(const ProductProblem& problem, const Target& target) {
  const int lanes = target.lanes(DType::I16) / 2;
  return {.name = "pmaddwd",
          .input = {DType::I16, 0, 2},
          .stored = problem.weightsFit(DType::I8) ? DType::I8 : DType::I16,
          .factor = DType::I16,
          .lanes = lanes,
          .work = {.simple = 0.3, .multiplies = 1},
          .multipliesWordPairs = true,
          .temporaries = 1,
          .emit = addWordPairs};
}

/// VPDPBUSD: fours of unsigned times signed bytes.
MultiplyAdd byteQuads(const ProductProblem& problem, const Target& target) {
  const int lanes = target.has("avx512vnni") ? 16 : 8;
  return {.name = "vpdpbusd",
          .input = {DType::U8, problem.offsetToUnsigned(), 4},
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
  if (isByteProduct(problem, DType::I16) || isWordProduct(problem, DType::I16)) {
    addOuterProductTiles(problem, wordPairs(problem, target), options, tiles);
  }
  if (target.has("avx512vnni") || target.has("avxvnni"))
    addByteTiles(problem, byteQuads(problem, target), options, tiles);
}

}  // namespace ingot
