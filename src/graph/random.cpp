#include "graph/random.h"

#include <algorithm>
#include <array>
#include <cmath>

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

Scalar Random::ordinary(DType dtype) {
  if (isFloat(dtype)) return Scalar::ofReal(dtype, real(-1, 1));
  return Scalar::ofInteger(dtype, dtype == DType::Bool ? integer(0, 1) : static_cast<int64_t>(bits()));
}

Scalar Random::boundary(DType dtype, int64_t position) {
  if (!isFloat(dtype)) return integer(0, 1) == 0 ? Scalar::lowest(dtype) : Scalar::highest(dtype);
  // Even a small tensor gets the commonest ones.
  constexpr int64_t commonest = 4;
  constexpr auto values = std::to_array<double>({1, -1, 255, 0, 0.5, -0.5, 2, 3, -3, 6, 127, -128, 127.5});
  return Scalar::ofReal(dtype, values[position < commonest ? position : integer(0, std::ssize(values) - 1)]);
}

Tensor Random::tensor(const TensorType& type, Awkward kind) {
  const DType dtype = type.dtype;
  const int64_t surelyLarge = integer(0, std::max<int64_t>(type.elements() - 1, 0));
  Scalar last = ordinary(dtype);
  return Tensor::generate(type, [&](int64_t position) {
    if (kind == Awkward::Mask) return Scalar::ofInteger(dtype, position == 0 || integer(0, 3) != 0 ? 1 : 0);
    if (kind == Awkward::Boundaries) return boundary(dtype, position);
    if (kind == Awkward::Repeats) return last = integer(0, 3) == 0 ? ordinary(dtype) : last;
    const int widest = dtype == DType::F16 ? 3 : 6;
    const bool stands = position == surelyLarge || integer(0, 199) == 0;
    if (!isFloat(dtype)) return stands ? boundary(dtype, position) : Scalar::ofInteger(dtype, integer(0, 3));
    double size = 1;
    if (stands) size = std::pow(10.0, position == surelyLarge ? widest : integer(-widest, widest));
    return Scalar::ofReal(dtype, real(-1, 1) * size);
  });
}

}  // namespace ingot
