#include "graph/random.h"

#include "support/error.h"

namespace ingot {

uint64_t Random::bits() {
  uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

int64_t Random::integer(int64_t low, int64_t high) {
  const uint64_t choices = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
  return static_cast<int64_t>(static_cast<uint64_t>(low) + (choices == 0 ? bits() : bits() % choices));
}

double Random::real(double low, double high) {
  return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
}

Tensor Random::tensor(const TensorType& type, double low, double high) {
  if (!(low <= high)) invalid("no number lies between {} and {}", low, high);
  const DType dtype = type.dtype;
  if (isFloat(dtype)) return Tensor::generate(type, [&](int64_t) { return Scalar::ofReal(dtype, real(low, high)); });
  const int64_t first = Scalar::ofReal(dtype, dtype == DType::Bool && low < 0 ? 0 : low).integer();
  const int64_t last = Scalar::ofReal(dtype, high).integer();
  return Tensor::generate(type, [&](int64_t) { return Scalar::ofInteger(dtype, integer(first, last)); });
}

}  // namespace ingot
