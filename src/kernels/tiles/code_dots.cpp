#include "kernels/tiles/code_dots.h"

#include <fmt/core.h>

#include "kernels/lanes.h"
#include "kernels/tiles/expansion.h"
#include "kernels/tiles/machine_builder.h"
#include "target/variants.h"

namespace ingot {
namespace {

int wordsOfRegister(const Target& target) { return nativeLanes(target, DType::I16) / 2; }

/// PMADDWD or PMADDUBSW, by the type of the factors.
Val sumsOfPairs(DType factors, Val a, Val b) {
  const int lanes = wordsOfRegister(a.builder->target());
  const bool ofBytes = factors == DType::I8;
  const char* name = lanes == 16  ? ofBytes ? "llvm.x86.avx512.pmaddubs.w.512" : "llvm.x86.avx512.pmaddw.d.512"
                     : lanes == 8 ? ofBytes ? "llvm.x86.avx2.pmadd.ub.sw" : "llvm.x86.avx2.pmadd.wd"
                     : ofBytes    ? "llvm.x86.ssse3.pmadd.ub.sw.128"
                                  : "llvm.x86.sse2.pmadd.wd";
  const ValType result = ofBytes ? ValType{DType::I16, 2 * lanes} : ValType{DType::I32, lanes};
  return inPiecesOf(lanes, {a, b}, [&](const Vals& x) {
    return reinterpret(intrinsic(name, result, {reinterpret(x[0], factors), reinterpret(x[1], factors)}), DType::I32);
  });
}

/// An instruction that adds four products of bytes to each lane.
CodeDot quadDot(std::string_view name, std::string instruction, int lanes) {
  return {name, DType::I8, [instruction = std::move(instruction), lanes](Val partial, Val codes, Val inputs) {
            return inPiecesOf(lanes, {partial, codes, inputs}, [&](const Vals& x) {
              return intrinsic(instruction, x[0].type,
                               {x[0], reinterpret(x[1], DType::I8), reinterpret(x[2], DType::I8)});
            });
          }};
}

CodeDot x86CodeDot(const Target& target, int bits) {
  const int lanes = wordsOfRegister(target);
  if (target.has("avx512vnni") || (target.has("avxvnni") && lanes <= 8))
    return quadDot("vpdpbusd", fmt::format("llvm.x86.avx512.vpdpbusd.{}", 32 * lanes), lanes);
  if (bits == 8 || !target.has("ssse3")) {
    return {"pmaddwd", DType::I16,
            [](Val partial, Val codes, Val inputs) { return partial + sumsOfPairs(DType::I16, codes, inputs); }};
  }
  // Each half of a lane takes 16 products of at most 15 * 127, which int16 holds.
  return {"pmaddubsw", DType::I8,
          [](Val partial, Val codes, Val inputs) {
            const Val pairs = reinterpret(sumsOfPairs(DType::I8, codes, inputs), DType::I16);
            // Left to itself, LLVM adds in a tree, whose leaves do not fit the registers.
            return partial.builder->opaque(reinterpret(reinterpret(partial, DType::I16) + pairs, DType::I32));
          },
          [](Val partial) { return sumsOfPairs(DType::I16, partial, like(partial, 0x10001)); }};
}

/// SMLAL and SMLAL2. Each byte has a sum of 16 bits, for 8 products of at most 15 * 127.
CodeDot wideningByteDot() {
  const auto widened = [](Val bytes) { return convert(reinterpret(bytes, DType::I8), DType::I16); };
  const auto sumOfPairs = [](Val x) { return takeLanes(x, 0, x.lanes() / 2, 2) + takeLanes(x, 1, x.lanes() / 2, 2); };
  return {"smlal", DType::I8,
          [=](Val partial, Val codes, Val inputs) {
            return reinterpret(reinterpret(partial, DType::I16) + widened(codes) * widened(inputs), DType::I32);
          },
          [=](Val partial) { return sumOfPairs(convert(sumOfPairs(reinterpret(partial, DType::I16)), DType::I32)); },
          2};
}

}  // namespace

std::optional<CodeDot> codeDotFor(const Target& target, int bits) {
  if (target.lanes(DType::I16) == 1 || target.bigEndian || target.has(expandTilesFeature)) return std::nullopt;
  if (target.architecture == Architecture::X86) return x86CodeDot(target, bits);
  if (target.architecture != Architecture::AArch64 || bits == 8) return std::nullopt;
  return target.has("dotprod") ? quadDot("sdot", "llvm.aarch64.neon.sdot", 4) : wideningByteDot();
}

}  // namespace ingot
