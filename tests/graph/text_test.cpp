#include "graph/text.h"

#include <gmock/gmock.h>

#include "graph/random.h"
#include "graph/refusal.h"
#include "graph/verifier.h"

namespace ingot {
namespace {

using testing::HasSubstr;

TEST(Text, PrintsWhatItRead) {
  const std::string text = R"graph(input x: float32[1, 4, 4, 2]
input v0: int8[2, 3] as "in:0 \22\0a" quantized(0.5, -3)
input c: bool[]
state h = float32[2] {0}
v1 = float32[1, 2, 1, 2] {1, -0, 0.1, inf}
v2 = float32[1, 1, 1, 2] {nan, 1e-07}
y: float32[1, 2, 4, 2] = conv(x, v1, v2, stride=[2, 1], dilation=[1, 2], before=[0, 1], after=[0, 1], groups=2) { clamp(acc + v2, 0, 6) } from "conv", "relu"
v3: int32[3, 2] = iota(type=int32[3, 2], axis=1)
v4: int8[2, 2] = matmul(v0, v3, input_zero=-3, filter_zero=1) { int8(rescale_twice(acc, 1073741824, -2)) }
v5: int8[3, 2] = transpose(v0, permutation=[1, 0])
v6: int8[6] = reshape(v5, shape=[6])
v7: int8[2] = slice(v6, starts=[5], steps=[-2], shape=[2])
v8: int8[5] = pad(v7, before=[1], after=[2], value=-128)
v9: int8[7] = concat(v7, v8, axis=0)
v10: int8[2], v11: int32[2] = top_k(v9, axis=0, k=2, largest=false)
v12: int8[2] = gather(v0, v11, axis=1, batch_axes=1)
v13: int8[7] = scatter(v9, v11, v12, combiner=max)
v14: int32[1] = reduce(v13, combiner=add, axes=[0], accumulator=int32)
v15: int32[4] = broadcast(v14, shape=[4])
v16: int32[2] = reduce_window(v15, combiner=min, size=[2], stride=[2]) { acc - (acc - 1) * -2 }
v17: int32[2] = cumulate(v16, combiner=mul, axis=0)
v18: float32[2] = softmax(h, axis=0, logarithm=true)
v19: float32[2] = normalize(v18, axis=0, epsilon=1e-05, centered=false)
v20: float32[2] = map(v19, v19, v17) { t0 = -(v19 + $1); select(t0 < 0, float32(1), 2) / t0 + bitcast(float32, ~v17) }
v21: uint64[2] = map(v17) { lookup(uint64[2] {1, 18446744073709551615}, v17 >> 1 & 1) % 18446744073709551614 }
v22: float32[2], v23: int32[3] = loop(v20, c, trips=3, carried=1) {
  input v24: int32[]
  input v25: float32[2]
  input v26: bool[]
  v27: float32[2] = if(v26, v25) {
    input v28: float32[2]
    output v28
  } else {
    input v29: float32[2]
    v30: float32[2] = map(v29) { float32(0.5) }
    output v30
  }
  output v27
  output v24
}
next h = v22
output y
output y as "again"
)graph";
  const Graph graph = parseGraph(text);
  verify(graph);
  EXPECT_EQ(toString(graph), text);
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
  const std::pair<const char*, const char*> mistakes[] = {
      {"y = map(z) { z }", "'z' is not defined"},
      {"x = map(x) { x }", "'x' is defined twice"},
      {"y = map(x) { x +", "but the text ends"},
      {"y = map(x) { acc }", "expected a name, but found 'acc'"},
      {"y = map(x) { $1 }", "there is no argument 1"},
      {"y = map(x) { cube(x) }", "no function 'cube'"},
      {"y = warp(x)", "no primitive 'warp'"},
      {"y = softmax(x)", "needs the attribute 'axis'"},
      {"y = softmax(x, axis=0, beta=1)", "no attribute 'beta'"},
      {"y = conv(x)", "lacks an operand"},
      {"y: float32[3] = softmax(x, axis=0)", "'y' is float32[2]"},
      {"y = top_k(x, axis=0, k=1)", "gives 2 result(s)"},
      {"c = int8[3] {1, 2}", "cannot hold 2 elements"},
      {"c = int8[1] {128}", "128 does not fit int8"},
      {"next x = x", "'x' is not a state"},
      {"output x as \"open", "a quoted name"},
      {"}", "expected a name"},
  };
  for (const auto& [statement, message] : mistakes) {
    EXPECT_THAT(refusalOf([&] { parseGraph(std::string("input x: float32[2]\n") + statement); }),
                testing::AllOf(testing::StartsWith("line 2: "), HasSubstr(message)));
  }
}

}  // namespace
}  // namespace ingot
