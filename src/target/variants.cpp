#include "target/variants.h"

namespace ingot {

std::vector<Variant> variantsOf(const TargetSpec& spec) {
  if (!spec.choosesAtRunTime) return {};
  const auto x86 = [&](const char* name, const char* cpu, const char* features = "") {
    return TargetSpec{name, spec.triple, cpu, features, FloatAbi::Default, spec.positionIndependent, spec.codeModel};
  };
  return {{x86("sse2", "x86-64")},
          {x86("avx2", "x86-64-v3")},
          {x86("avxvnni", "x86-64-v3", "+avxvnni"), /*onlyForWordPairs=*/true},
          {x86("avx512", "x86-64-v4", "+avx512vnni")}};
}

TargetSpec leastOf(const TargetSpec& spec) { return spec.choosesAtRunTime ? variantsOf(spec).front().spec : spec; }

int nativeLanes(const Target& target, DType dtype) {
  const int lanes = target.lanes(dtype);
  return target.has(sharedLayoutFeature) && !target.has("avx2") && lanes > 1 ? lanes / 2 : lanes;
}

}  // namespace ingot
