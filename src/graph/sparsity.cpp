#include "graph/sparsity.h"

namespace ingot {

bool isMostlyZero(const Tensor& filter, int64_t zero) {
  constexpr int64_t fewestWeights = 256;
  const int64_t count = filter.elements();
  if (count < fewestWeights) return false;
  const auto isOther = [&](int64_t i) { return filter.at(i).to(DType::F64).real() != static_cast<double>(zero); };

  // A scattered sample spares reading the many filters that are dense.
  constexpr int64_t largePrime = 1'000'000'007;
  int64_t others = 0;
  for (int64_t i = 0; i < fewestWeights; ++i) others += isOther(i * largePrime % count) ? 1 : 0;
  if (2 * others > fewestWeights) return false;

  others = 0;
  for (int64_t i = 0; i < count; ++i) others += isOther(i) ? 1 : 0;
  return 4 * others <= count;
}

}  // namespace ingot
