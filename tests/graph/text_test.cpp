#include "graph/text.h"

#include <cmath>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "graph/random.h"
#include "graph/support.h"
#include "graph/verifier.h"

namespace ingot {
namespace {

using testing::HasSubstr;

TEST(Text, PrintsWhatItRead) {
  const std::string text = readCases("every_primitive.txt");
  const Graph graph = parseGraph(text);
  verify(graph);
  EXPECT_EQ(toString(graph), text);
}

TEST(Text, PrintsTheCustomOperatorsThatItRead) {
  const std::string text = R"text(input x: int8[2]
y: int8[2], z: bool[] = custom(x, type="A)\22", function="a", results=(int8[2] quantized(0.1, -3), bool[]), )text"
                           R"text(inputs=(absent, given quantized(0.5, 0, 2, 1) along 1), )text"
                           R"text(attributes=("by" = float32[2] {2, -1}, "modes" = ("a", "")))
w: int8[1] = custom(y, type="B", function="b", results=(int8[1]), options="\00\ff", arrays=true)
output y
output z
output w
)text";
  EXPECT_EQ(toString(parseGraph(text)), text);
}

TEST(Text, HasShorthandsForWritingByHand) {
  const Graph graph = parseGraph(R"(
    input a: int32[2]  # A comment.
    input b: int32[2]
    y = map() { b > a * int32[2] {3, 4} }
    output y, a)");
  EXPECT_EQ(toString(graph), R"(input a: int32[2]
input b: int32[2]
v0 = int32[2] {3, 4}
y: bool[2] = map(b, a, v0) { a * v0 < b }
output y
output a
)");
}

TEST(Text, RandomConstantsAreSeededAndReachBothBounds) {
  const auto contents = [](int seed) {
    return *parseGraph("c = int8[64] random(" + std::to_string(seed) + ", -1, 2)").nodes[0]->result().constant();
  };
  EXPECT_EQ(contents(1), contents(1));
  EXPECT_NE(contents(1), contents(2));
  const std::vector<int64_t> values = contents(1).integers();
  EXPECT_EQ(std::set(values.begin(), values.end()), (std::set<int64_t>{-1, 0, 1, 2}));
}

TEST(Text, EveryNumberReadsBack) {
  Random random(1);
  for (DType dtype : {DType::F16, DType::F32, DType::F64, DType::I64, DType::U64}) {
    const Tensor numbers = Tensor::generate({dtype, {500}}, [&](int64_t) {
      const Scalar number = Scalar::ofBits(dtype, random.bits());
      return std::isnan(number.real()) ? Scalar::lowest(dtype) : number;
    });
    std::string text;
    for (int i = 0; i < numbers.elements(); ++i) text += (i ? ", " : "") + toString(numbers.at(i));
    EXPECT_EQ(*parseGraph("c = " + toString(numbers.type()) + " {" + text + "}").nodes[0]->result().constant(),
              numbers);
  }
}

TEST(Text, AbridgedFormLeavesOutLargeConstants) {
  EXPECT_EQ(toAbridgedString(parseGraph("a = int8[9] random(1, 0, 9) b = int8[99] {7}")),
            "v0 = int8[9] {...}\nv1 = int8[99] {7}\n");
}

TEST(Text, RefusesMistakesWithTheirLine) {
  std::istringstream lines(readCases("mistakes.txt"));
  for (std::string line; std::getline(lines, line);) {
    const size_t arrow = line.find(" => ");
    if (arrow == std::string::npos) continue;
    const std::string text =
        "input x: float32[2] input image: int8[1, 3, 3, 2] input i: int32[2]\n" + line.substr(0, arrow);
    EXPECT_THAT(refusalOf([&] { parseGraph(text); }),
                testing::AllOf(testing::StartsWith("line 2: "), HasSubstr(line.substr(arrow + 4))))
        << line;
  }
}

}  // namespace
}  // namespace ingot
