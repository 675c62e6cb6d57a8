#include "kernels/winograd/float_transforms.h"

#include <array>
#include <cstring>

namespace ingot {
namespace {

using Taps = std::array<double, 3>;

// The points of F(4, 3).
constexpr double inner = 2.0 / 3;
constexpr double outer = 1.5;

/// Lagrange's weights for one of the points that come in pairs, times what the other two transforms leave out.
Taps filterRow(double point, double other, double scale) {
  const double weight = scale / (2 * point * point * (point * point - other * other));
  return {weight, weight * point, weight * point * point};
}

std::vector<Taps> filterMatrix(int m) {
  if (m == 2) return {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  return {{1, 0, 0},
          filterRow(inner, outer, inner / outer),
          filterRow(-inner, outer, -inner / outer),
          filterRow(outer, inner, -1),
          filterRow(-outer, inner, -1),
          {0, 0, 1}};
}

}  // namespace

Vals transformInputs(const Vals& inputs) {
  const Vals& d = inputs;
  if (d.size() == 4) return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  const Val evenInner = multiplyAdd(d[2], -outer * outer, d[4]);
  const Val oddInner = multiplyAdd(d[1], -outer * outer, d[3]);
  const Val evenOuter = multiplyAdd(d[4], -outer * outer, d[2]);
  const Val oddOuter = multiplyAdd(d[3], -outer * outer, d[1]);
  return {multiplyAdd(d[2], -inner * inner, d[0] + evenInner),
          multiplyAdd(evenInner, outer, oddInner),
          multiplyAdd(evenInner, -outer, oddInner),
          multiplyAdd(oddOuter, outer, evenOuter),
          multiplyAdd(oddOuter, -outer, evenOuter),
          multiplyAdd(d[3], -inner * inner, d[5] + oddOuter)};
}

Vals transformProducts(const Vals& products) {
  const Vals& p = products;
  const Val evenInner = p[1] + p[2];
  const Val oddInner = p[1] - p[2];
  if (p.size() == 4) return {p[0] + evenInner, oddInner - p[3]};
  const Val evenOuter = p[3] + p[4];
  const Val oddOuter = p[3] - p[4];
  return {multiplyAdd(evenOuter, inner * inner, multiplyAdd(evenInner, outer, p[0])),
          multiplyAdd(oddOuter, inner, oddInner), multiplyAdd(evenInner, inner, evenOuter),
          multiplyAdd(oddInner, inner * inner, multiplyAdd(oddOuter, outer, p[5]))};
}

std::vector<Tensor> transformFilter(const Tensor& weights, int m) {
  const TensorType type{DType::F32, {weights.shape()[0] / 9, weights.shape()[1]}};
  const int64_t count = type.elements();
  std::vector<float> taps(9 * count);
  std::memcpy(taps.data(), weights.data().data(), weights.data().size());

  std::vector<Tensor> positions;
  for (const Taps& vertical : filterMatrix(m)) {
    for (const Taps& horizontal : filterMatrix(m)) {
      std::array<double, 9> factors{};
      for (int tap = 0; tap < 9; ++tap) factors[tap] = vertical[tap / 3] * horizontal[tap % 3];
      std::vector<std::byte> bytes(type.bytes());
      for (int64_t i = 0; i < count; ++i) {
        double sum = 0;
        for (int tap = 0; tap < 9; ++tap) sum += factors[tap] * taps[tap * count + i];
        const auto rounded = static_cast<float>(sum);
        std::memcpy(&bytes[i * sizeof rounded], &rounded, sizeof rounded);
      }
      positions.emplace_back(type, SharedBytes(std::move(bytes)));
    }
  }
  return positions;
}

}  // namespace ingot
