#include "target/variants.h"

#include <vector>

namespace ingot {
namespace {

Variant x86(const char* name, const char* cpu, const char* features = "", bool onlyForWordPairs = false) {
  return {{name, "x86_64-linux-gnu", cpu, features, FloatAbi::Default, /*positionIndependent=*/true}, onlyForWordPairs};
}

}  // namespace

std::span<const Variant> variantsOf(const TargetSpec& spec) {
  static const std::vector<Variant> all = {
      x86("sse2", "x86-64"),
      x86("avx2", "x86-64-v3"),
      x86("avxvnni", "x86-64-v3", "+avxvnni", /*onlyForWordPairs=*/true),
      x86("avx512", "x86-64-v4", "+avx512vnni"),
  };
  return spec.name == anyX86Preset ? all : std::span<const Variant>();
}

const TargetSpec& leastOf(const TargetSpec& spec) {
  return variantsOf(spec).empty() ? spec : variantsOf(spec).front().spec;
}

int nativeLanes(const Target& target, DType dtype) {
  const int lanes = target.lanes(dtype);
  return target.has(sharedLayoutFeature) && !target.has("avx2") && lanes > 1 ? lanes / 2 : lanes;
}

}  // namespace ingot
