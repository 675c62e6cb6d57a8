#include "optimize/sealing/sealer.h"

namespace ingot::passes {

Tensor Sealer::apart(const Tensor& values, Bounds bounds) { return values.withSeal(Seal{++origins_, bounds}); }

Tensor Sealer::shared(const Tensor& values) {
  auto first = shared_.find(values.data().data());
  if (first == shared_.end()) first = shared_.emplace(values.data().data(), apart(values)).first;
  return values.withSeal(first->second.seal());
}

Tensor Sealer::named(const Tensor& values, std::string_view name) {
  Seal seal{~uint64_t{0}};
  for (const char letter : name) seal = seal.derived(static_cast<unsigned char>(letter));
  return values.withSeal(seal);
}

Tensor Sealer::weights(const Tensor& values) {
  constexpr int64_t fewestNeverEqualByChance = 32;
  return values.elements() < fewestNeverEqualByChance || values.uniformValue() ? apart(values) : shared(values);
}

}  // namespace ingot::passes
