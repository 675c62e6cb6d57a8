#include "graph/oracle.h"

#include <cmath>

#include <gtest/gtest.h>

#include "graph/random.h"
#include "graph/text.h"

namespace ingot {
namespace {

/// Whether `rewritten` passes for `written` on ordinary inputs and on each awkward kind. Both compute y from x.
bool passesFor(const std::string& written, const std::string& rewritten, const Shape& shape = {4, 4}) {
  const TensorType type{DType::F32, shape};
  const auto graphOf = [&](const std::string& text) {
    return parseGraph("input x: " + toString(type) + "\n" + text + "\noutput y");
  };
  const Graph actual = graphOf(rewritten);
  Oracle oracle(graphOf(written), 1e-4);
  Interpreter interpreter(actual);
  Random random(0);
  for (int kind = 0; kind <= awkwardKinds; ++kind) {
    const std::vector inputs{kind < awkwardKinds ? random.tensor(type, static_cast<Awkward>(kind))
                                                 : random.tensor(type, -1, 1)};
    if (oracle.run(inputs)[0].firstMismatch(interpreter.run(inputs)[0])) return false;
  }
  return true;
}

TEST(Oracle, WantsFormulasAsTheyAreWritten) {
  EXPECT_FALSE(passesFor("y = map(x) { (1 - x) * -1e9 + 3 }", "y = map(x) { x * 1e9 + -1e9 }"));
  EXPECT_FALSE(passesFor("y = map(x) { log((x + 1) / 2 + 1e-8) }", "y = map(x) { log(x * 0.5 + 0.5) }"));
  EXPECT_FALSE(passesFor("y = map(x) { sqrt(1 - x / 255) }", "y = map(x) { sqrt(1 - x * 0.003921569) }"));
  EXPECT_TRUE(passesFor("y = map(x) { sqrt(1 - x / 256) }", "y = map(x) { sqrt(1 - x * 0.00390625) }"));
}

TEST(Oracle, KnowsThatAFilterWhichPicksIsExact) {
  const std::string product = "y = matmul(x, float32[2, 2] {0, 1, 1, 0}) ";
  EXPECT_FALSE(passesFor(product + "{ 1 / (1 - acc + 1e-8) }", product + "{ 1 / (1 - acc) }", {4, 2}));
}

TEST(Oracle, LetsASumBeOffByAShareOfItsTerms) {
  const std::string written = "y = matmul(x, float32[2, 1] {0.3, -0.3})";
  EXPECT_TRUE(passesFor(written, "y = matmul(x, float32[2, 1] {0.30001, -0.3})", {32, 2}));
  EXPECT_FALSE(passesFor(written, "y = matmul(x, float32[2, 1] {0.3002, -0.3})", {32, 2}));
}

TEST(Oracle, SeesAnOutlierLeakIntoOtherSums) {
  const std::string sums = "s = reduce(x, combiner=add, axes=[1]) { acc + 5 }\n";
  const std::string leak =
      "a = map(x) { abs(x) }  m = reduce(a, combiner=max, axes=[0, 1])  y = map() { s + m * 1e-7 }";
  EXPECT_FALSE(passesFor(sums + "y = map(s) { s * 1 }", sums + leak));
}

TEST(Oracle, CarriesSlackThroughLoopsAndLayers) {
  const auto network = [](const std::string& weight) {
    return "p = matmul(x, float32[2, 2] {" + weight + R"(, 0.7, 0.2, -0.4})
      l = loop(p, trips=2, carried=1) {
        input trip: int32[]
        input v: float32[8, 2]
        next_v = map(v) { select(v < 0, v * 0.1, tanh(v)) }
        output next_v
      }
      n = normalize(l, axis=0, epsilon=0.001)
      y = softmax(n, axis=1))";
  };
  EXPECT_TRUE(passesFor(network("0.3"), network("0.30001"), {8, 2}));
  EXPECT_FALSE(passesFor(network("0.3"), network("0.31"), {8, 2}));
}

/// The steps of 100 * tanh(x) are 2.5 and -7.5, which are ties; 2.4 and 3, which are not; and 100, where tanh ends.
Expectation afterTanh(const std::string& text) {
  const TensorType type{DType::F32, {1, 5}};
  const std::vector<double> x{std::atanh(0.025), std::atanh(-0.075), std::atanh(0.024), std::atanh(0.03), 20};
  const Graph graph =
      parseGraph("input x: " + toString(type) + "\nsteps = map(x) { tanh(x) * 100 }\n" + text + "\noutput y");
  return Oracle(graph, 1e-4).run(std::vector{Tensor::ofReals(type, x)})[0];
}

/// For each element, the most counts, up to 9, by which it may be off.
Dims countsAllowed(const Expectation& expected) {
  Dims counts(expected.value.elements());
  for (size_t i = 0; i < counts.size(); ++i) {
    std::vector<int64_t> actual = expected.value.integers();
    for (--actual[i]; counts[i] < 9 && !expected.firstMismatch(Tensor::ofIntegers(expected.value.type(), actual));
         --actual[i]) {
      ++counts[i];
    }
  }
  return counts;
}

TEST(Oracle, LetsAnIntegerTipAtATieAndNowhereElse) {
  const auto allowedFor = [](const std::string& formula) {
    return countsAllowed(afterTanh("y = map(steps) { " + formula + " }"));
  };
  EXPECT_EQ(allowedFor("int8(clamp(round_even(steps) + 3, -128, 127))"), (Dims{1, 1, 0, 0, 0}));
  EXPECT_EQ(allowedFor("int8(max(round_even(steps), 0))"), (Dims{1, 0, 0, 0, 0}));
  EXPECT_EQ(allowedFor("t = int32(steps * 2); (t + (t >> 31) + 1) >> 1"), (Dims{1, 1, 0, 0, 0}));
  EXPECT_EQ(allowedFor("int32(steps)"), (Dims{0, 0, 0, 1, 1}));
  EXPECT_EQ(allowedFor("int64(round_even(steps)) * 3"), (Dims{3, 3, 0, 0, 0}));
}

TEST(Oracle, WantsATieOfExactArithmeticToGoAsWritten) {
  EXPECT_FALSE(passesFor("y = map(x) { int32(round_even(x * 0.5)) }", "y = map(x) { int32(floor(x * 0.5 + 0.5)) }"));
}

TEST(Oracle, FollowsATieAsFarAsASumOfIntegers) {
  const auto allowedFor = [](const std::string& text) {
    return countsAllowed(afterTanh("q = map(steps) { int8(round_even(steps)) }\n" + text));
  };
  EXPECT_EQ(allowedFor("p = pad(q, before=[0, 1])  y = map(p) { int32(p) * 2 }"), (Dims{0, 2, 2, 0, 0, 0}));
  EXPECT_EQ(allowedFor("y = reduce_window(q, combiner=min, size=[1, 2])"), (Dims{1, 1, 0, 0}));
  EXPECT_EQ(allowedFor("y = matmul(q, int8[5, 1] {2})"), Dims{0});
}

TEST(Oracle, TellsLargeIntegersApart) {
  EXPECT_EQ(countsAllowed(afterTanh("y = map(steps) { int64(round_even(steps * 0)) + (int64(1) << 60) }")), Dims(5, 0));
}

}  // namespace
}  // namespace ingot
