#include <gmock/gmock.h>

#include "graph/random.h"
#include "import/decompose/convolution.h"
#include "import/decompose/padding.h"
#include "import/decompose/rearrange.h"

namespace ingot {
namespace {

using testing::ElementsAre;

Dims coordinatesOf(int64_t position, const Shape& shape) {
  Dims coordinates = denseStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) coordinates[axis] = position / coordinates[axis] % shape[axis];
  return coordinates;
}

struct Problem {
  Tensor x;
  Tensor filter;
  std::vector<WindowAxis> window;
  int64_t groups = 1;
  Product product{DType::I32, 3, -2};

  Problem(Random& random, int axes) : groups(random.integer(1, 2)) {
    Shape input{2};
    Shape taps;
    for (int axis = 0; axis < axes; ++axis) {
      input.push_back(random.integer(3, 4));
      taps.push_back(random.integer(1, 3));
      window.push_back(
          {taps.back(), random.integer(1, 4), random.integer(1, 2), random.integer(-2, 2), random.integer(-2, 1)});
    }
    input.push_back(groups * 2);
    taps.insert(taps.end(), {2, groups});
    x = random.tensor({DType::I8, input}, -128, 127);
    filter = random.tensor({DType::I8, taps}, -128, 127);
  }

  /// Visits each pair of a tap and a position on the strided side, which is the input if `transposed`.
  Dims naive(const Shape& shape, bool transposed) const {
    Dims sums(elementCount(shape), 0);
    const Shape& strided = transposed ? x.shape() : shape;
    const Shape& spread = transposed ? shape : x.shape();
    const Shape pixels(strided.begin(), strided.end() - 1);
    for (int64_t pixel = 0; pixel < elementCount(pixels); ++pixel) {
      const Dims at = coordinatesOf(pixel, pixels);
      for (int64_t weight = 0; weight < filter.elements(); ++weight) {
        const Dims tap = coordinatesOf(weight, filter.shape());
        int64_t other = at[0];
        for (size_t axis = 0; axis < window.size() && other >= 0; ++axis) {
          const int64_t i =
              at[axis + 1] * window[axis].stride + tap[axis] * window[axis].dilation - window[axis].before;
          other = i >= 0 && i < spread[axis + 1] ? other * spread[axis + 1] + i : -1;
        }
        if (other < 0) continue;
        const int64_t group = tap.back();
        const int64_t input = x.at(((transposed ? pixel : other) * groups + group) * 2 + tap[window.size()]).integer();
        sums[(transposed ? other : pixel) * groups + group] +=
            (input - product.inputZero) * (filter.at(weight).integer() - product.filterZero);
      }
    }
    return sums;
  }
};

TEST(Decompose, ConvolutionsOfAnyRankMatchTheirDefinition) {
  Random random(1);
  for (int trial = 0; trial < 90; ++trial) {
    SCOPED_TRACE(trial);
    const Problem problem(random, 1 + trial % 3);
    GraphBuilder builder;
    const Value x = builder.constant(problem.x);
    const Value filter = builder.constant(problem.filter);
    const Value plain = convolve(builder, x, filter, problem.window, problem.groups, problem.product);
    const Value transposed = convolveTransposed(builder, x, filter, problem.window, problem.groups, problem.product);
    const WindowAxis& first = problem.window[0];
    EXPECT_EQ(plain.shape()[1], first.outputExtent(x.shape()[1]));
    EXPECT_EQ(transposed.shape()[1], (x.shape()[1] - 1) * first.stride + first.span() - first.before - first.after);
    EXPECT_EQ(builder.evaluate(plain)->integers(), problem.naive(plain.shape(), false));
    EXPECT_EQ(builder.evaluate(transposed)->integers(), problem.naive(transposed.shape(), true));
  }
}

TEST(Decompose, BordersMayBeWiderThanTheTensor) {
  GraphBuilder builder;
  const auto padded = [&](Border border, int64_t before, int64_t after) {
    return builder.evaluate(padWithBorder(builder, builder.iota({DType::I32, {3}}, 0), {before}, {after}, border))
        ->integers();
  };
  EXPECT_THAT(padded(Border::Reflect, 4, 2), ElementsAre(0, 1, 2, 1, 0, 1, 2, 1, 0));
  EXPECT_THAT(padded(Border::Symmetric, 1, 5), ElementsAre(0, 0, 1, 2, 2, 1, 0, 0, 1));
  EXPECT_THAT(padded(Border::Edge, -1, 3), ElementsAre(1, 2, 2, 2, 2));
  EXPECT_THAT(padded(Border::Wrap, 4, 1), ElementsAre(2, 0, 1, 2, 0, 1, 2, 0));
}

TEST(Decompose, ChannelMajorBlocks) {
  GraphBuilder builder;
  const Value deep = builder.iota({DType::I32, {1, 1, 1, 8}}, 3);
  const Value wide = depthToSpace(builder, deep, 2, BlockOrder::ChannelMajor);
  EXPECT_THAT(builder.evaluate(wide)->integers(), ElementsAre(0, 4, 1, 5, 2, 6, 3, 7));
  EXPECT_EQ(builder.evaluate(spaceToDepth(builder, wide, 2, BlockOrder::ChannelMajor)), builder.evaluate(deep));
}

}  // namespace
}  // namespace ingot
