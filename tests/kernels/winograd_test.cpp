// Winograd's method, also at its limits: floats that differ greatly in size, and integers that all but overflow.
#include <cmath>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "graph/interpreter.h"
#include "kernels/guarded_run.h"
#include "kernels/random_products.h"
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

Graph convolutionOf(const Shape& image, const Tensor& filter, const WindowAxis& axis = paddedByOne) {
  GraphBuilder graph;
  const op::Conv conv{{axis, axis}, 1, {}, Expr::argument(0, DType::F32)};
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
                                         WinogradCase{"x86-64-v3", 7, 117, 16, 17, Summation::Winograd4},
                                         WinogradCase{"x86-64-v3", 6, 6, 136, 130, Summation::Winograd2},
                                         WinogradCase{"aarch64", 15, 16, 24, 22, Summation::Winograd4}));

TEST(Winograd, MatchesTheInterpreterInEitherSizeAndAnyMode) {
  const struct {
    Shape input;
    int64_t outputChannels;
    int64_t padding;
    const char* kernel;
  } cases[] = {{{1, 23, 18, 35}, 41, 1, "winograd 4x4"},
               {{2, 18, 17, 32}, 32, 0, "winograd 4x4"},
               {{1, 6, 6, 160}, 150, 1, "winograd 2x2"}};
  for (const Goal goal : {Goal::Speed, Goal::Ram}) {
    Problems all(targetNamed("aarch64"), 5);
    GraphBuilder& graph = all.graph();
    for (const auto& [input, outputChannels, padding, kernel] : cases) {
      const WindowAxis axis{3, 1, 1, padding, padding};
      const Value x =
          graph.map([](const Expr& value) { return value / 4; }, all.input(all.ordinary({DType::F32, input})));
      const Value filter = graph.constant(all.random().tensor({DType::F32, {3, 3, input[3], outputChannels}}, -1, 1));
      const op::Conv conv{{axis, axis}, 1, {}, Expr::argument(0, DType::F32)};
      EXPECT_THAT(selectKernel(graph.add(conv, {x, filter}), {all.target(), goal})->description(),
                  testing::HasSubstr(kernel));
      expectProduct(all, kernel, conv, {x, filter});
    }
    std::move(all).check({.goal = goal});
  }
}

/// Each task has three rows of squares, and takes them two at a time.
TEST(Winograd, ReadsNoRowsBelowAnImageWithoutPadding) {
  const Target& target = targetNamed("aarch64");
  Random random(1);
  const Shape shape{1, 26, 26, 24};
  const Graph graph = convolutionOf(shape, scaledFilter(24, 24, random), WindowAxis{3});
  ASSERT_EQ(summationOf(graph, target), Summation::Winograd4);
  const std::vector image{random.tensor({DType::F32, shape}, -1, 1)};
  const GuardedRun inTasks(schedule(graph, target, {.threads = 2}), target, random);
  EXPECT_TRUE(areClose(inTasks.run(image).value()[0], makeRunner(schedule(graph, target), target)->run(image)[0]));
}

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

class IntegerSquares : public OnEveryTarget {
 protected:
  void SetUp() override {
    OnEveryTarget::SetUp();
    if (!target().core().caches || target().lanes(DType::I32) == 1 ||
        target().architecture == Architecture::WebAssembly)
      GTEST_SKIP() << "it takes vectors that multiply 16 bits";
  }

  /// Gives the kernel's description.
  std::string expectSums(Problems& all, const Tensor& image, const Tensor& filter, Product product,
                         int64_t padding = 1) const {
    const WindowAxis axis{3, 1, 1, padding, padding};
    const Value x = all.graph().map([](const Expr& value) { return ~value; }, all.input(image));
    const Value sums = all.graph().conv(x, all.graph().constant(filter), {axis, axis}, 1, product);
    all.expect(fmt::format("{} by {}", toString(image.type()), toString(filter.type())), sums);
    return selectKernel(*sums.node, {target()})->description();
  }

  /// With dot products of four bytes, the direct sums may be the cheaper.
  void expectMethod(const std::string& description, const char* method) const {
    if (target().has("avx512vnni") || target().has("avxvnni") || target().has("dotprod")) return;
    EXPECT_THAT(description, testing::HasSubstr(method));
  }
};
INSTANTIATE_TEST_SUITE_P(Winograd, IntegerSquares, everyTarget(), targetLabel);

TEST_P(IntegerSquares, AreExactInAnyShapeAndMode) {
  for (const ScheduleOptions& options : {ScheduleOptions{}, {.goal = Goal::Ram}, {.threads = 3}}) {
    Problems all = problems();
    const auto add = [&](const TensorType& image, DType filter, int64_t outputs, Product product, int64_t padding) {
      const Tensor weights = all.ordinary({filter, {3, 3, image.shape[3], outputs}});
      expectMethod(expectSums(all, all.ordinary(image), weights, product, padding), "winograd");
    };
    add({DType::I8, {1, 7, 107, 34}}, DType::I8, 33, {DType::I32, -17}, 1);
    add({DType::U8, {2, 18, 17, 48}}, DType::U8, 32, {DType::I32, 200, 3}, 0);
    std::move(all).check(options);
  }
}

TEST_P(IntegerSquares, AreExactAtTheLimitsOfTheirFactorsAndSums) {
  Problems all = problems();
  // With weights of 255, 114 channels are the most whose sums fit 26 bits.
  for (const int64_t channels : {114, 116}) {
    // Its squares have the signs of the transform's largest row, and then are all lowest, or all highest.
    const Tensor image = Tensor::generate({DType::U8, {1, 16, 16, channels}}, [&](int64_t i) {
      const int64_t y = i / channels / 16;
      const int64_t x = i / channels % 16;
      return Scalar::ofInteger(DType::U8, y < 8 ? (y % 4 == 2) != (x % 4 == 2) ? 0 : 255 : x < 8 ? 0 : 255);
    });
    const Tensor filter = Tensor::generate({DType::U8, {3, 3, channels, 32}}, [](int64_t i) {
      return Scalar::ofInteger(DType::U8, i % 32 < 16 || i / 32 % 3 == 0 ? 255 : 0);
    });
    expectMethod(expectSums(all, image, filter, {DType::I32, 0, 0}, 0),
                 channels == 114 ? "winograd 4x4" : "winograd 2x2");
  }
  std::move(all).check();
}

using ScalarSquares = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(Winograd, ScalarSquares, everyTarget(), targetLabel);

TEST_P(ScalarSquares, SumExactlyByWinogradsMethod) {
  if (!target().core().inOrder || target().lanes(DType::I32) > 1) GTEST_SKIP() << "only scalar cores have it";
  constexpr int64_t flash = 1 << 20;
  for (const std::optional<int64_t> ramLimit : {std::optional<int64_t>(), std::optional<int64_t>(36'000)}) {
    Problems all = problems();
    GraphBuilder& graph = all.graph();
    const auto add = [&](const Numbers& numbers, const Tensor& input, const Tensor& weights, int64_t padding) {
      const WindowAxis axis{3, 1, 1, padding, padding};
      const Value x = graph.map([](const Expr& value) { return ~value; }, all.input(input));
      const op::Conv conv{{axis, axis}, 1, productOf(all, numbers), Expr::argument(0, DType::I32)};
      const Value filter = graph.constant(weights);
      EXPECT_THAT(selectKernel(graph.add(conv, {x, filter}), {target(), Goal::Speed, 0, flash})->description(),
                  testing::HasSubstr("winograd"));
      expectProduct(all, "winograd", conv, {x, filter});
    };
    // On Armv6-M, pairs of pixels are faster wherever the weights allow them.
    if (!target().has("mclass") || target().has("thumb2"))
      add(bytes, all.ordinary({DType::I8, {1, 9, 14, 32}}), all.ordinary({DType::I8, {3, 3, 32, 33}}), 1);
    add(legacyBytes, all.ordinary({DType::U8, {2, 6, 10, 50}}), all.ordinary({DType::U8, {3, 3, 50, 40}}), 0);
    const Scalar lowest = Scalar::lowest(DType::I8);
    add(bytes, Tensor::filled({1, 4, 8, 64}, lowest), Tensor::filled({3, 3, 64, 32}, lowest), 1);
    const WindowAxis same{3, 1, 1, 1, 1};
    const op::Conv biased{
        {same, same}, 1, {DType::I32, 5}, Expr::argument(0, DType::I32) + Expr::argument(1, DType::I32)};
    const std::vector<Value> operands{
        all.input(all.ordinary({DType::I8, {1, 4, 8, 64}})), graph.constant(all.ordinary({DType::I8, {3, 3, 64, 32}})),
        graph.constant(all.random().tensor({DType::I32, {1, 1, 1, 32}}, -(1 << 30), 1 << 30))};
    all.expect("huge biases", graph.add(biased, operands).result());
    std::move(all).check({.ramLimit = ramLimit, .spareFlashBytes = flash});
  }
}

}  // namespace
}  // namespace ingot
