#include "kernels/winograd/guard.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/lanes.h"
#include "kernels/loops/lines.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

/// How far a square's largest pixel may exceed the sum of a window's pixels, less the largest of those.
constexpr double mostUneven = 4;
/// Below this share of what its two channels lead one to expect, a weight is as good as 0.
constexpr float negligibleShare = 0x1p-10F;

// Within these limits, neither a transformed input nor a sum of products overflows.
constexpr float largestWeight = 0x1p32F;
constexpr double largestPixel = 0x1p50;
constexpr double smallestScale = 0x1p-60;

/// The magnitudes of a filter's weights, and the largest for each channel.
struct FilterSizes {
  explicit FilterSizes(const Tensor& filter)
      : weights(filter.elements()), ofInput(filter.shape()[2]), ofOutput(filter.shape()[3]) {
    std::memcpy(weights.data(), filter.data().data(), filter.data().size());
    for (size_t row = 0; row < 9 * ofInput.size(); ++row) {
      float& ofChannel = ofInput[row % ofInput.size()];
      for (size_t o = 0; o < ofOutput.size(); ++o) {
        float& weight = weights[row * ofOutput.size() + o];
        weight = std::isnan(weight) ? INFINITY : std::abs(weight);
        ofChannel = std::max(ofChannel, weight);
        ofOutput[o] = std::max(ofOutput[o], weight);
      }
    }
    largest = std::ranges::max(ofInput);
  }

  std::vector<float> weights;
  std::vector<float> ofInput;
  std::vector<float> ofOutput;
  float largest = 0;
};

/// Of each window, in a lane for each of a row.
struct WindowSizes {
  Val sum;
  Val largest;
};

WindowSizes together(const WindowSizes& a, const WindowSizes& b, const WindowSizes& c) {
  return {a.sum + b.sum + c.sum, max(max(a.largest, b.largest), c.largest)};
}

}  // namespace

bool usesAllInputs(const Tensor& filter) {
  const FilterSizes sizes(filter);
  if (sizes.largest == 0 || sizes.largest > largestWeight) return false;
  const size_t channels = sizes.ofInput.size();
  const size_t outputs = sizes.ofOutput.size();
  std::vector<int> atTap(9 * outputs);
  for (size_t c = 0; c < channels; ++c) {
    const float share = sizes.ofInput[c] / sizes.largest * negligibleShare;
    std::vector<int> ofChannel(outputs);
    for (size_t tap = 0; tap < 9; ++tap) {
      for (size_t o = 0; o < outputs; ++o) {
        const bool isNegligible = sizes.weights[(tap * channels + c) * outputs + o] < share * sizes.ofOutput[o];
        ofChannel[o] += isNegligible;
        atTap[tap * outputs + o] += isNegligible;
      }
    }
    if (std::ranges::max(ofChannel) == 9) return false;
  }
  return 2 * std::ranges::max(atTap) < channels - std::ranges::count(sizes.ofInput, 0);
}

Tensor channelScales(const Tensor& filter) {
  const FilterSizes sizes(filter);
  return Tensor::generate({DType::F32, {1, 1, filter.shape()[2]}}, [&](int64_t c) {
    return Scalar::ofReal(DType::F32, std::max<double>(sizes.ofInput[c] / sizes.largest, smallestScale));
  });
}

void measurePixels(const Operand& image, const Operand& scales, const Operand& sizes) {
  const Effort effort = effortOf(DType::F32, 4, {image.base.builder->target()});
  forEachLines(image.layout.type.shape, std::vector{image, scales, sizes}, {2}, effort, LineOrder::Any,
               [](const Lines& lines) {
                 // Magnitudes are ordered as their bits are, with NaN above all.
                 const Val bits = lines.fold(Scalar::ofInteger(DType::I32, 0), integerMax, [](const Piece& piece) {
                   return asSigned(piece.load(0) * piece.load(1)) & INT32_MAX;
                 });
                 lines.head().store(2, reinterpret(bits, DType::F32));
               });
}

Val isUneven(Val first, int64_t rowStride, int m, Val rows, Val columns) {
  std::vector<WindowSizes> ofRows;
  Val largest;
  for (int y = 0; y < m + 2; ++y) {
    const auto pixels = [&](int x) {
      const Val sizes = load(first + (y * rowStride + x), m);
      return WindowSizes{sizes, sizes};
    };
    const WindowSizes left = pixels(0);
    const WindowSizes middle = pixels(1);
    ofRows.push_back(together(left, middle, pixels(2)));
    largest = largest ? max(largest, ofRows.back().largest) : ofRows.back().largest;
  }
  largest = foldLanes(largest, [](Val a, Val b) { return max(a, b); });

  std::vector<Scalar> positions;
  for (int x = 0; x < m; ++x) positions.push_back(Scalar::ofInteger(DType::I32, x));
  Val fails;
  for (int y = 0; y < m; ++y) {
    const WindowSizes window = together(ofRows[y], ofRows[y + 1], ofRows[y + 2]);
    // One pixel cannot vouch for its window, since its weight may be tiny. A NaN or an infinity makes this NaN.
    const Val rest = window.sum - window.largest;
    const Val counts = first.builder->constant(positions) < convert(select(rows > y, columns, 0), DType::I32);
    const Val inRow = counts & ((largest <= rest * mostUneven) ^ true);
    fails = fails ? fails | inRow : inRow;
  }
  return anyLane(fails) | (largest > largestPixel);
}

}  // namespace ingot
