#include "kernels/conv/winograd_transform.h"

#include <array>
#include <cstring>

namespace ingot {
namespace {

using Taps = std::array<double, 3>;

std::vector<Taps> filterMatrix(int m) {
  if (m == 2) return {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  return {{1.0 / 4, 0, 0},
          {-1.0 / 6, -1.0 / 6, -1.0 / 6},
          {-1.0 / 6, 1.0 / 6, -1.0 / 6},
          {1.0 / 24, 1.0 / 12, 1.0 / 6},
          {1.0 / 24, -1.0 / 12, 1.0 / 6},
          {0, 0, 1}};
}

}  // namespace

Vals transformInputs(const Vals& inputs) {
  const Vals& d = inputs;
  if (d.size() == 4) return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  const Val evenAtOne = multiplyAdd(d[2], -4, d[4]);
  const Val oddAtOne = multiplyAdd(d[1], -4, d[3]);
  const Val evenAtTwo = d[4] - d[2];
  const Val oddAtTwo = d[3] - d[1];
  return {multiplyAdd(d[0] - d[2], 4, evenAtTwo),
          evenAtOne + oddAtOne,
          evenAtOne - oddAtOne,
          multiplyAdd(oddAtTwo, 2, evenAtTwo),
          multiplyAdd(oddAtTwo, -2, evenAtTwo),
          multiplyAdd(oddAtTwo, -4, d[5] - d[3])};
}

Vals transformProducts(const Vals& products) {
  const Vals& p = products;
  const Val evenAtOne = p[1] + p[2];
  const Val oddAtOne = p[1] - p[2];
  if (p.size() == 4) return {p[0] + evenAtOne, oddAtOne - p[3]};
  const Val evenAtTwo = p[3] + p[4];
  const Val oddAtTwo = p[3] - p[4];
  return {p[0] + evenAtOne + evenAtTwo, multiplyAdd(oddAtTwo, 2, oddAtOne), multiplyAdd(evenAtTwo, 4, evenAtOne),
          multiplyAdd(oddAtTwo, 8, oddAtOne) + p[5]};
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
