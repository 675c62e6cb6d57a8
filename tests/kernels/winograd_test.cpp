// Winograd's method on inputs and filters whose values differ greatly in size.
#include <cmath>

#include <gmock/gmock.h>

#include "graph/interpreter.h"
#include "kernels/harness.h"
#include "kernels/select.h"

namespace ingot {
namespace {

constexpr WindowAxis paddedByOne{3, 1, 1, 1, 1};

/// From a position, the channel and an ordinary value to the value that takes its place.
using Spoiler = std::function<double(int64_t y, int64_t x, int64_t c, double value)>;

/// The first three axes of the shape are those of the spoiler; each position may have several elements.
Tensor spoilt(const Shape& shape, Random& random, const Spoiler& spoil) {
  const int64_t each = shape[3];
  return Tensor::generate({DType::F32, shape}, [&](int64_t i) {
    const int64_t at = i / each;
    const double value = spoil(at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2], random.real(-1, 1));
    return Scalar::ofReal(DType::F32, value);
  });
}

Graph convolutionOf(const Shape& image, const Tensor& filter) {
  GraphBuilder graph;
  const op::Conv conv{{paddedByOne, paddedByOne}, 1, {}, Expr::argument(0, DType::F32)};
  graph.addOutput("y", graph.add(conv, {graph.addInput("x", {DType::F32, image}), graph.constant(filter)}).result());
  return std::move(graph).finish();
}

Summation summationOf(const Graph& graph, const Target& target) {
  return selectKernel(*graph.outputs[0].value.node, {target})->facts().summation;
}

Tensor magnitudes(const Tensor& x) { return evaluate(abs(Expr::argument(0, DType::F32)), {&x, 1}); }

/// Channel 1 has tiny weights, for values that are huge.
Tensor scaledFilter(int64_t channels, int64_t outputs, Random& random) {
  return spoilt({3, 3, channels, outputs}, random,
                [](int64_t, int64_t, int64_t c, double value) { return c == 1 ? value * 1e-6 : value; });
}

const std::vector<Spoiler> spoilers{
    [](int64_t, int64_t, int64_t, double v) { return std::max(v, 0.0); },
    [](int64_t y, int64_t x, int64_t, double v) { return y == 2 && x == 3 ? 1e9 : v; },
    [](int64_t y, int64_t x, int64_t, double v) { return y % 5 == 2 && x % 5 == 3 ? v * 300 : v; },
    [](int64_t y, int64_t x, int64_t, double v) { return y % 5 == 2 && x % 5 == 3 ? v * 25 : v; },
    [](int64_t y, int64_t x, int64_t c, double v) { return y % 5 == 0 && x % 7 == 0 && c == 3 ? -9999 : v; },
    [](int64_t y, int64_t x, int64_t c, double v) { return c == 1 || (y == 4 && x == 4) ? v * 1e6 : v; },
    [](int64_t y, int64_t x, int64_t c, double v) { return y == 1 && x == 5 && c == 7 ? NAN : v; },
    [](int64_t y, int64_t x, int64_t c, double v) { return y == 5 && x == 0 && c == 2 ? -INFINITY : v; },
    [](int64_t y, int64_t x, int64_t, double v) { return x + y < 7 ? 0 : v; },
    [](int64_t, int64_t x, int64_t, double v) { return x < 3 ? v * 1e-30 : v * 1e-24; },
    [](int64_t, int64_t, int64_t c, double v) { return c == 0 ? v * 3e37 : v; },
};

struct WinogradCase {
  const char* target;
  int64_t height, width, channels, outputs;
  Summation summation;
};

class UnevenInputs : public testing::TestWithParam<WinogradCase> {};

TEST_P(UnevenInputs, LeaveEachErrorWithinItsOwnTermsOnAnyNumberOfThreads) {
  const auto& [name, height, width, channels, outputs, summation] = GetParam();
  const Target& target = targetNamed(name);
  if (target.architecture == Architecture::X86 && !runsOnHost(target)) GTEST_SKIP() << "this machine cannot run it";
  Random random(1);
  const Shape shape{1, height, width, channels};
  const Tensor filter = scaledFilter(channels, outputs, random);
  const Graph graph = convolutionOf(shape, filter);
  const Graph ofTerms = convolutionOf(shape, magnitudes(filter));
  ASSERT_EQ(summationOf(graph, target), summation);
  const auto alone = makeRunner(schedule(graph, target), target);
  const auto inThreads = makeRunner(schedule(graph, target, {.threads = 3}), target);

  for (size_t k = 0; k < spoilers.size(); ++k) {
    const std::vector image{spoilt({height, width, channels, 1}, random, spoilers[k]).reshaped(shape)};
    const Tensor actual = alone->run(image)[0];
    EXPECT_TRUE(areClose(inThreads->run(image)[0], actual)) << "input " << k;
    const std::vector<double> expected = Interpreter(graph).run(image)[0].reals();
    const std::vector<double> terms = Interpreter(ofTerms).run(std::vector{magnitudes(image[0])})[0].reals();
    for (int64_t i = 0; i < actual.elements(); ++i) {
      const double value = actual.at(i).real();
      const bool isRight = std::isfinite(expected[i]) ? std::abs(value - expected[i]) <= 5e-6 * terms[i]
                           : std::isnan(expected[i])  ? std::isnan(value)
                                                      : value == expected[i];
      ASSERT_TRUE(isRight) << "input " << k << ", element " << i << " is " << value << ", not " << expected[i];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Winograd, UnevenInputs,
                         testing::Values(WinogradCase{"x86-64-v3", 23, 18, 27, 41, Summation::Winograd4},
                                         WinogradCase{"x86-64-v3", 6, 6, 136, 130, Summation::Winograd2},
                                         WinogradCase{"aarch64", 15, 16, 24, 22, Summation::Winograd4}));

TEST(Winograd, IsNotForFiltersThatIgnoreInputs) {
  Random random(1);
  const Tensor dense = scaledFilter(32, 32, random);
  const auto summationWith = [&](const std::function<bool(int64_t tap, int64_t c, int64_t o)>& picks, double value) {
    const Tensor filter = Tensor::generate(dense.type(), [&](int64_t i) {
      return picks(i / 32 / 32, i / 32 % 32, i % 32) ? Scalar::ofReal(DType::F32, value) : dense.at(i);
    });
    return summationOf(convolutionOf({1, 32, 32, 32}, filter), targetNamed("aarch64"));
  };
  EXPECT_EQ(summationWith([](int64_t, int64_t c, int64_t o) { return c == 5 || o == 9; }, 0), Summation::Winograd4);
  EXPECT_EQ(summationWith([](int64_t tap, int64_t, int64_t o) { return tap == 2 && o == 9; }, 0), Summation::Direct);
  EXPECT_EQ(summationWith([](int64_t, int64_t c, int64_t o) { return c == 5 && o == 9; }, 1e-8), Summation::Direct);
  EXPECT_EQ(summationWith([](int64_t tap, int64_t c, int64_t o) { return tap + c + o == 0; }, NAN), Summation::Direct);
}

}  // namespace
}  // namespace ingot
