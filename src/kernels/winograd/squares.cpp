#include "kernels/winograd/squares.h"

#include <algorithm>
#include <cstring>

#include "graph/tensor_buffer.h"
#include "support/arithmetic.h"

namespace ingot {

bool dividesIntoSquares(const ProductProblem& problem) {
  const auto isPlain = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  return problem.weights && problem.groups == 1 && std::ranges::all_of(problem.window, isPlain);
}

bool hasByteFactors(const ProductProblem& problem) {
  return isInteger(problem.input) && sizeOf(problem.input) == 1 && sizeOf(problem.filter) == 1 &&
         problem.accumulator == DType::I32 && problem.centredBounds() &&
         problem.centredBounds()->magnitude() <= UINT8_MAX;
}

ProductProblem squaresOf(ProductProblem problem, int m) {
  for (WindowAxis& axis : problem.window) axis = {m + 2, m, 1, axis.before, axis.after + m - 1};
  problem.outputHeight = ceilDiv(problem.outputHeight, m);
  problem.outputWidth = ceilDiv(problem.outputWidth, m);
  for (ProductProblem& use : problem.uses) use = squaresOf(use, m);
  return problem;
}

Range inputRowsOfSquares(const ProductProblem& squares, Range outputRows) {
  const int64_t m = squares.window[0].stride;
  return squares.inputRows({outputRows.begin / m, ceilDiv(outputRows.end, m)});
}

ProductProblem productAtPosition(ProductProblem squares, int64_t rows, int64_t columns) {
  squares.window = {};
  squares.outputHeight = rows;
  squares.outputWidth = columns;
  squares.isPrepared = true;
  squares.input = squares.filter = isInteger(squares.accumulator) ? DType::I16 : squares.accumulator;
  squares.inputZero = squares.filterZero = 0;
  squares.forgetWeightBounds();
  return squares;
}

std::vector<Tensor> transformIntegerFilter(const ProductProblem& problem, std::span<const TapFactors> factors) {
  const TensorType type{DType::I16, {problem.channels, problem.outputChannels}};
  const int64_t count = type.elements();
  std::vector<int16_t> taps(9 * count);
  std::memcpy(taps.data(), problem.centredWeights(DType::I16).data().data(), 9 * type.bytes());

  std::vector<Tensor> positions;
  for (const TapFactors& vertical : factors) {
    for (const TapFactors& horizontal : factors) {
      std::vector<int16_t> sums(count);
      for (int tap = 0; tap < 9; ++tap) {
        const auto factor = static_cast<int>(vertical[tap / 3] * horizontal[tap % 3]);
        for (int64_t i = 0; i < count; ++i) sums[i] = static_cast<int16_t>(sums[i] + factor * taps[tap * count + i]);
      }
      TensorBuffer position(type);
      std::memcpy(position.address(0), sums.data(), type.bytes());
      positions.push_back(std::move(position).finish());
    }
  }
  return positions;
}

}  // namespace ingot
