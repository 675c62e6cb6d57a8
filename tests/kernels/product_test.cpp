#include <fmt/core.h>
#include <gmock/gmock.h>

#include "codegen/codegen.h"
#include "kernels/harness.h"
#include "target/presets.h"

namespace ingot {
namespace {

struct Numbers {
  DType input;
  DType filter;
  DType accumulator;
  int64_t filterZero = 0;
  /// No weight is -128, as quantisers have it.
  bool isSymmetric = false;
};

constexpr Numbers floats{DType::F32, DType::F32, DType::F32};
constexpr Numbers bytes{DType::I8, DType::I8, DType::I32};
constexpr Numbers symmetricBytes{DType::I8, DType::I8, DType::I32, 0, true};
constexpr Numbers legacyBytes{DType::U8, DType::U8, DType::I32, 119};
constexpr Numbers words{DType::I16, DType::I8, DType::I32};

Numbers anyNumbers(Problems& problems) {
  return problems.oneOf<Numbers>({floats,
                                  floats,
                                  bytes,
                                  symmetricBytes,
                                  symmetricBytes,
                                  {DType::U8, DType::I8, DType::I32},
                                  legacyBytes,
                                  {DType::I16, DType::I8, DType::I64},
                                  {DType::F32, DType::I8, DType::F32, 3},
                                  {DType::F32, DType::F16, DType::F32},
                                  {DType::I32, DType::I32, DType::I32},
                                  {DType::I64, DType::I64, DType::I64},
                                  {DType::F64, DType::F64, DType::F64}});
}

Product productOf(Problems& problems, const Numbers& numbers) {
  const bool hasZero = sizeOf(numbers.input) == 1 && problems.chance(0.8);
  return {numbers.accumulator, hasZero ? problems.ordinary({numbers.input, {}}).at(0).integer() : 0,
          numbers.filterZero};
}

Value filterOf(Problems& problems, const Numbers& numbers, const Shape& shape) {
  const TensorType type{numbers.filter, shape};
  const Tensor weights = numbers.isSymmetric ? problems.random().tensor(type, -127, 127) : problems.ordinary(type);
  return problems.chance(0.85) ? problems.graph().constant(weights) : problems.viewedInput(weights);
}

/// Adds a product whose epilogue is a bias, then a requantisation or a ReLU, and perhaps a residual.
template <typename Primitive>
void expectProduct(Problems& problems, const std::string& name, Primitive primitive, std::vector<Value> operands) {
  GraphBuilder& graph = problems.graph();
  const DType accumulator = primitive.product.accumulator;
  const Shape shape = graph.add(primitive, operands).results[0].shape;
  Shape channels(shape.size(), 1);
  channels.back() = shape.back();
  const auto operand = [&](Value value) {
    operands.push_back(value);
    return Expr::argument(static_cast<int>(operands.size()) - 2, value.dtype());
  };
  const auto perChannel = [&](DType dtype, double low, double high) {
    const Shape extent = problems.chance(0.8) ? channels : Shape(shape.size(), 1);
    return operand(graph.constant(problems.random().tensor({dtype, extent}, low, high)));
  };

  Expr& result = primitive.epilogue;
  const double largestBias = isFloat(accumulator) ? 4 : 3000;
  if (problems.chance(0.8)) result = result + perChannel(accumulator, -largestBias, largestBias);
  if (accumulator == DType::I32 && problems.chance(0.8)) {
    const int64_t zero = problems.random().integer(-128, 40);
    const Expr multiplier = perChannel(DType::I32, 1 << 30, INT32_MAX);
    const Expr shift = problems.chance(0.8) ? perChannel(DType::I32, -11, -7) : perChannel(DType::I32, -31, 1);
    result = problems.chance(0.8) ? rescaleTwice(result, multiplier, shift) : rescaleOnce(result, multiplier, shift);
    result = cast(DType::I8, clamp(result + zero, problems.oneOf<int64_t>({zero, -128}), 127));
  } else if (problems.chance(0.5)) {
    result = max(result, 0);
  }
  if (problems.chance(0.3)) result = result + operand(problems.viewedInput(problems.ordinary({result.dtype(), shape})));

  const double weightScale = isInteger(operands[1].dtype()) ? 32 : 1;
  problems.expectThroughView(
      fmt::format("{} of {} and {}", name, toString(operands[0].type()), toString(operands[1].type())),
      graph.add(primitive, operands).result(), {1e-6, 1e-3 * weightScale});
}

WindowAxis anyWindow(Problems& problems, int64_t extent) {
  WindowAxis axis;
  do {
    axis = {problems.oneOf({1, 1, 2, 3, 3, 5}), problems.oneOf({1, 1, 1, 2, 3}), problems.oneOf({1, 1, 1, 2})};
    if (problems.chance(0.6)) {
      axis.before = problems.random().integer(0, axis.span());
      axis.after = problems.random().integer(0, axis.span());
    }
  } while (axis.outputExtent(extent) == 0);
  return axis;
}

void addConv(Problems& problems, const Numbers& numbers, bool depthwise) {
  const Shape image = problems.awkwardShape(2, 60);
  const int64_t groups = depthwise ? problems.oneOf({2, 3, 8, 13, 24}) : problems.oneOf({1, 1, 1, 2, 3});
  const int64_t inputs = depthwise ? 1 : problems.oneOf({1, 3, 4, 8, 16, 19, 36});
  const int64_t outputs = depthwise ? problems.oneOf({1, 1, 1, 2, 3, 8}) : problems.oneOf({1, 2, 5, 8, 16, 27});
  const std::array window{anyWindow(problems, image[0]), anyWindow(problems, image[1])};
  const Value x = problems.viewedInput(
      problems.ordinary({numbers.input, {problems.oneOf({1, 1, 2}), image[0], image[1], groups * inputs}}));
  const Value filter = filterOf(problems, numbers, {window[0].size, window[1].size, inputs, groups * outputs});
  const op::Conv conv{window, groups, productOf(problems, numbers), Expr::argument(0, numbers.accumulator)};
  expectProduct(problems, "conv", conv, {x, filter});
}

void addMatMul(Problems& problems, const Numbers& numbers) {
  Shape a = problems.awkwardShape(problems.oneOf({1, 1, 2, 3}), 40);
  Shape b = a;
  for (int64_t& extent : b) extent = problems.chance(0.7) ? 1 : extent;
  b.back() = problems.oneOf({0, 1, 3, 16, 37, 64, 150, 301});
  a.push_back(b.back());
  b.push_back(problems.oneOf({1, 3, 12, 32, 77}));
  const op::MatMul matmul{productOf(problems, numbers), Expr::argument(0, numbers.accumulator)};
  const Value x = problems.viewedInput(problems.ordinary({numbers.input, a}));
  expectProduct(problems, "matmul", matmul, {x, filterOf(problems, numbers, b)});
}

void addOneOfEach(Problems& problems, const std::function<Numbers()>& numbers) {
  addConv(problems, numbers(), /*depthwise=*/false);
  addConv(problems, numbers(), /*depthwise=*/true);
  addMatMul(problems, numbers());
}

using Products = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(, Products, everyTarget(), targetLabel);

TEST_P(Products, MatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(8); ++i) addOneOfEach(all, [&] { return anyNumbers(all); });
  std::move(all).check();
}

TEST_P(Products, MatchTheInterpreterInSmallCode) {
  Problems all = problems();
  for (int i = 0; i < scaled(2); ++i) addOneOfEach(all, [&] { return all.oneOf({floats, bytes}); });
  std::move(all).check({.goal = Goal::Size});
}

TEST_P(Products, SumExtremeBytesExactly) {
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  for (const int64_t input : {-128, 127}) {
    const Value x = all.input(Tensor::filled({5, 600}, Scalar::ofInteger(DType::I8, input)));
    const Value weights = graph.constant(Tensor::filled({600, 9}, Scalar::ofInteger(DType::I8, -128)));
    all.expect(fmt::format("{}", input), graph.matmul(x, weights, {DType::I32, -1 - input}));
  }
  std::move(all).check();
}

Tensor sparseWeights(Problems& problems, const TensorType& type) {
  const Tensor dense = problems.ordinary(type);
  return Tensor::generate(type, [&](int64_t i) { return problems.chance(0.2) ? dense.at(i) : Scalar(); });
}

TEST_P(Products, ExpandCompressedWeights) {
  if (!target().core().runsFromFlash) GTEST_SKIP() << "only microcontrollers keep weights compressed";
  Problems all = problems();
  const WindowAxis same{3, 1, 1, 1, 1};
  for (const int64_t side : {1, 5}) {
    const Shape shape{3, 3, all.oneOf({7, 16}), all.oneOf({12, 29})};
    const auto add = [&](const Numbers& numbers, const Tensor& weights, bool sparse) {
      Product product = productOf(all, numbers);
      product.sparseFilter = sparse;
      const Value x = all.input(all.ordinary({numbers.input, {1, side, side, shape[2]}}));
      expectProduct(all, "compressed", op::Conv{{same, same}, 1, product, Expr::argument(0, numbers.accumulator)},
                    {x, all.graph().constant(weights)});
    };
    add(bytes, all.random().tensor({DType::I8, shape}, -8, 7), false);
    add(bytes, sparseWeights(all, {DType::I8, shape}), true);
    add(floats, sparseWeights(all, {DType::F32, shape}), true);
  }
  std::move(all).check();
}

TEST(CompressedWeights, StaySmallInFlash) {
  Problems source(targetNamed("cortex-m4"), 4);
  const auto flashOf = [&](const Tensor& weights, DType input, const Product& product) {
    GraphBuilder graph;
    graph.addOutput("y", graph.matmul(graph.addInput("x", {input, {1, 256}}), graph.constant(weights), product));
    return schedule(std::move(graph).finish(), source.target()).regions[Region::Constants].bytes;
  };
  const Shape shape{256, 60};
  const int64_t weights = elementCount(shape);
  const int64_t biases = 60 * 4;
  EXPECT_EQ(flashOf(source.random().tensor({DType::I8, shape}, -8, 7), DType::I8, {DType::I32}), weights / 2 + biases);
  EXPECT_EQ(flashOf(source.ordinary({DType::I8, shape}), DType::F32, {}), weights + biases);
  EXPECT_EQ(flashOf(source.ordinary({DType::F16, shape}), DType::F32, {}), 2 * weights + biases);
  EXPECT_LT(flashOf(sparseWeights(source, {DType::F32, shape}), DType::F32, {.sparseFilter = true}), weights);
}

TEST(LargeProducts, AreBlockedForTheCaches) {
  Problems all(targetNamed("host"), 1);
  const WindowAxis same{3, 1, 2, 2, 2};
  for (const Numbers& numbers : {floats, bytes}) {
    const Value x = all.input(all.ordinary({numbers.input, {1, 11, 7, 96}}));
    const Value filter = all.graph().constant(all.ordinary({numbers.filter, {3, 3, 96, 130}}));
    all.expect(toString(x.type()), all.graph().conv(x, filter, {same, same}, 1, {numbers.accumulator}), {1e-5, 2e-3});
  }
  std::move(all).check();
}

TEST_P(Products, ReadLongSumsOfFewRowsInStrands) {
  if (!target().core().caches) GTEST_SKIP() << "only cores with caches do";
  Problems all = problems();
  for (const Numbers& numbers : {floats, legacyBytes, bytes, Numbers{DType::F32, DType::F16, DType::F32}}) {
    for (const int64_t rows : {1, 3}) {
      const int64_t depth = all.oneOf({512, 515, 526});
      const op::MatMul matmul{productOf(all, numbers), Expr::argument(0, numbers.accumulator)};
      const std::vector operands{all.viewedInput(all.ordinary({numbers.input, {rows, depth}})),
                                 filterOf(all, numbers, {depth, all.oneOf({5, 70})})};
      const Summation summation = selectKernel(all.graph().add(matmul, operands), {target()})->facts().summation;
      EXPECT_EQ(summation, isFloat(numbers.accumulator) ? Summation::Strands : Summation::Direct);
      expectProduct(all, "strands", matmul, operands);
    }
  }
  std::move(all).check();
}

TEST_P(Products, FinishSeveralPixelsAtOnceThroughAFunction) {
  Problems all = problems();
  for (const int64_t rows : {2, 7, 13}) {
    const Expr sum = Expr::argument(0, DType::F32);
    const op::MatMul matmul{{}, sum * sigmoid(sum + Expr::argument(1, DType::F32)) + Expr::argument(2, DType::F32)};
    const std::vector operands{all.input(all.ordinary({DType::F32, {rows, 5}})), filterOf(all, floats, {5, 27}),
                               all.input(all.ordinary({DType::F32, {rows, 1}})),
                               all.viewedInput(all.ordinary({DType::F32, {rows, 27}}))};
    all.expect(fmt::format("{} rows", rows), all.graph().add(matmul, operands).result(), {1e-5, 1e-4});
  }
  std::move(all).check();
}

TEST(LargeProducts, TakeALongSignalInPieces) {
  Problems all(targetNamed("host"), 7);
  const Value x = all.input(all.ordinary({DType::F32, {1, 1, 2203, 17}}));
  const Value filter = all.graph().constant(all.ordinary({DType::F32, {1, 3, 17, 9}}));
  all.expect("signal", all.graph().conv(x, filter, {WindowAxis{}, WindowAxis{3, 1, 40, 80, 0}}, 1, {}), {1e-5, 1e-4});
  std::move(all).check();
}

TEST(LargeProducts, RunDepthFirst) {
  Problems all(targetNamed("host"), 6);
  GraphBuilder& graph = all.graph();
  const auto layer = [&](Value x, const Shape& filter, int64_t stride, int64_t groups) {
    const WindowAxis axis{filter[0], stride, 1, filter[0] / 2, filter[0] / 2};
    const Value weights = graph.constant(all.random().tensor({DType::F32, filter}, -0.2, 0.2));
    return graph.conv(x, weights, {axis, axis}, groups, {});
  };
  const Value wide = layer(all.input(all.ordinary({DType::F32, {1, 66, 50, 3}})), {1, 1, 3, 24}, 1, 1);
  const Value mixed = layer(layer(wide, {3, 3, 1, 24}, 1, 24), {3, 3, 24, 24}, 1, 1);
  all.expect("chain", layer(graph.map(std::plus<Expr>(), mixed, wide), {3, 3, 24, 5}, 2, 1), {1e-5, 1e-4});
  std::move(all).check();
}

TEST(ProductSums, AddAMaskAfterTheSum) {
  Problems all(targetNamed("host"), 1);
  const Value ones = all.input(Tensor::filled({3, 1000}, Scalar::ofReal(DType::F32, 1)));
  const Value filter = all.graph().constant(Tensor::filled({1000, 3}, Scalar::ofReal(DType::F32, 1)));
  const Value bias = all.graph().constant(Tensor::ofReals({DType::F32, {1, 3}}, std::vector{0.5, -1e8, -3.0}));
  const op::MatMul product{{}, Expr::argument(0, DType::F32) + Expr::argument(1, DType::F32)};
  all.expect("masked", all.graph().add(product, {ones, filter, bias}).result());
  std::move(all).check();
}

TEST(ProductSums, WrapInANarrowAccumulator) {
  Problems all(targetNamed("host"), 1);
  const op::Conv conv{{WindowAxis{3}, WindowAxis{3}}, 16, {DType::I16}, Expr::argument(0, DType::I16)};
  const Value filter = all.graph().constant(all.ordinary({DType::I16, {3, 3, 1, 16}}));
  const Value image = all.input(all.ordinary({DType::I16, {1, 5, 9, 16}}));
  all.expect("depthwise", all.graph().add(conv, {image, filter}).result());
  std::move(all).check();
}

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

TEST_P(Products, SumExactlyByWinogradsMethod) {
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

Target variant(const char* preset, const char* features) {
  TargetSpec spec = presetNamed(preset);
  spec.features += features;
  return describeTarget(spec);
}

void checkBytesAndFloats(const Target& target) {
  Problems all(target, 2);
  for (int i = 0; i < 3; ++i) {
    addOneOfEach(all, [&] { return all.oneOf<Numbers>({floats, bytes, bytes, {DType::U8, DType::I8, DType::I32}}); });
  }
  // Weights whose centred values are no int8, as constants and at run time, for many rows and for one.
  for (const Numbers& numbers : {legacyBytes, Numbers{DType::I8, DType::I8, DType::I32, -100}}) {
    for (const Shape& shape : {Shape{19, 36}, Shape{1, 520}}) {
      const Tensor weights = all.ordinary({numbers.filter, {shape[1], 37}});
      for (const Value filter : {all.graph().constant(weights), all.input(weights)}) {
        expectProduct(all, "zero point", op::MatMul{productOf(all, numbers), Expr::argument(0, DType::I32)},
                      {all.input(all.ordinary({numbers.input, shape})), filter});
      }
    }
  }
  std::move(all).check();
}

TEST(Tiles, RunWithTheDotProductExtension) { checkBytesAndFloats(variant("aarch64", ",+dotprod")); }

TEST(Tiles, RunOnOtherArmCores) {
  for (const char* preset : {"armv7-a", "raspberry-pi-4", "cortex-m3"}) checkBytesAndFloats(targetNamed(preset));
}

/// Each kind of integer, since each has tiles of its own.
void checkIntegers(const Target& target, Goal goal, uint64_t seed) {
  Problems all(target, seed);
  for (const Numbers& numbers :
       {bytes, symmetricBytes, symmetricBytes, legacyBytes, words, Numbers{DType::I8, DType::I16, DType::I32}}) {
    addOneOfEach(all, [&] { return numbers; });
  }
  std::move(all).check({.goal = goal});
}

TEST(Tiles, RunWithTheMatrixExtension) {
  for (const Goal goal : {Goal::Speed, Goal::Size}) checkIntegers(variant("aarch64", ",+i8mm"), goal, 3);
  checkBytesAndFloats(variant("aarch64", ",+dotprod,+i8mm"));
}

TEST_P(Products, MatchTheInterpreterOnEveryKindOfInteger) {
  if (!target().core().runsFromFlash) GTEST_SKIP() << "larger processors have one tile for them all";
  Problems seeds = problems();
  for (int i = 0; i < scaled(1); ++i) {
    for (const Goal goal : {Goal::Speed, Goal::Ram}) checkIntegers(target(), goal, seeds.random().bits());
  }
}

TEST(Tiles, RunWithoutUnalignedAccessOrR9) {
  for (const char* features : {"+strict-align", "+reserve-r9"})
    checkIntegers(variant("cortex-m4", features), Goal::Speed, 8);
  for (const char* preset : {"cortex-m0plus", "cortex-m3"})
    checkIntegers(variant(preset, "+strict-align,+reserve-r9"), Goal::Speed, 8);
}

TEST(Tiles, WidenByteWeightsOnAScalarFloatUnit) {
  const Target target = variant("cortex-m4", "+reserve-r9");
  Problems all(target, 3);
  for (int i = 0; i < 2; ++i) addOneOfEach(all, [] { return Numbers{DType::F32, DType::I8, DType::F32}; });
  std::move(all).check();
}

TEST(Tiles, LeaveAReservedRegisterAlone) {
  for (const char* preset : {"cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55"}) {
    const Target target = variant(preset, "+reserve-r9");
    Problems all(target, 9);
    GraphBuilder& graph = all.graph();
    for (const Numbers& numbers : {floats, symmetricBytes, legacyBytes}) {
      const WindowAxis same{3, 1, 1, 1, 1};
      const Value x = all.input(all.ordinary({numbers.input, {1, 8, 8, 16}}));
      for (const int64_t groups : {1, 16}) {
        const Value filter = graph.constant(all.random().tensor({numbers.filter, {3, 3, 16 / groups, 16}}, 0, 99));
        graph.addOutput(fmt::format("{} {}", nameOf(numbers.input), groups),
                        graph.conv(x, filter, {same, same}, groups, productOf(all, numbers)));
      }
    }
    const std::string assembly = generateAssembly(schedule(std::move(graph).finish(), target), target);
    // A function may save it with its neighbours, but must not write it.
    EXPECT_FALSE(testing::Value(assembly, testing::ContainsRegex("\tr9, |ldm[^\n]*r9"))) << preset;
  }
}

TEST(Tiles, SumAtTheLimitsOfPairedPixels) {
  for (const char* preset : {"cortex-m0plus", "cortex-m3"}) {
    Problems all(targetNamed(preset), 11);
    GraphBuilder& graph = all.graph();
    for (const int64_t depth : {63, 68}) {
      // Two neighbouring pixels, and two neighbouring weights, meet in every combination of extremes.
      const Value x = all.input(Tensor::generate({DType::I8, {67, depth}}, [&](int64_t i) {
        return Scalar::ofInteger(DType::I8, (i / depth / 2 >> i / depth % 2) % 2 == 0 ? -128 : 127);
      }));
      const Value weights = graph.constant(Tensor::generate({DType::I8, {depth, 64}}, [](int64_t i) {
        const bool isFirst = i / 64 % 2 == 0;
        return Scalar::ofInteger(DType::I8, (i % 4 >> (isFirst ? 0 : 1)) % 2 == 0 ? 127 : isFirst ? -128 : -127);
      }));
      const Value sums = graph.matmul(x, weights, {DType::I32, -128});
      EXPECT_THAT(selectKernel(*sums.node, {all.target()})->description(), testing::HasSubstr("paired")) << preset;
      all.expect(fmt::format("{} {}", preset, depth), sums);
      for (const int64_t extreme : {-128, 127}) {
        const Value row = all.input(Tensor::filled({1, depth}, Scalar::ofInteger(DType::I8, extreme)));
        all.expect("one pixel", graph.matmul(row, weights, {DType::I32, -128}));
      }
    }
    const Scalar lowest = Scalar::lowest(DType::I8);
    for (const int64_t rows : {1, 6}) {
      all.expect("lowest", graph.matmul(all.input(Tensor::filled({rows, 64}, lowest)),
                                        graph.constant(Tensor::filled({64, 64}, lowest)), {DType::I32}));
    }
    std::move(all).check();
  }
}

TEST_P(Products, PackAFilterThatIsComputedAtRunTime) {
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  for (const Numbers& numbers :
       {bytes, legacyBytes, Numbers{DType::I8, DType::I8, DType::I32, -7}, Numbers{DType::U8, DType::I8, DType::I32}}) {
    for (const bool isTransposed : {false, true}) {
      const int64_t depth = all.oneOf({16, 23, 50, 150});
      const int64_t columns = all.oneOf({8, 13, 18});
      const Value x = all.viewedInput(all.ordinary({numbers.input, {2, 25, depth}}));
      const Value filter =
          isTransposed ? graph.transpose(all.input(all.ordinary({numbers.filter, {2, columns, depth}})), {0, 2, 1})
                       : all.viewedInput(all.ordinary({numbers.filter, {2, depth, columns}}));
      const op::MatMul matmul{productOf(all, numbers), Expr::argument(0, DType::I32)};
      if ((target().has("mclass") && target().has("dsp") && depth <= 50) || target().has("avx2")) {
        EXPECT_THAT(selectKernel(graph.add(matmul, {x, filter}), {target()})->description(),
                    testing::HasSubstr("packed"));
      }
      expectProduct(all, "packed", matmul, {x, filter});
    }
  }
  std::move(all).check();
}

TEST_P(Products, WriteOutDepthwiseWindowsOnHelium) {
  if (!target().has("mve")) GTEST_SKIP() << "the processor lacks Helium";
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  int writtenOut = 0;
  for (const Numbers& numbers : {bytes, legacyBytes, words}) {
    for (const int64_t channels : {4, 6, 23, 64, 132}) {
      const Shape shape{1, all.oneOf({1, 4, 7}), all.oneOf({1, 5, 14}), channels};
      const std::array window{anyWindow(all, shape[1]), anyWindow(all, shape[2])};
      const Value x = all.viewedInput(all.ordinary({numbers.input, shape}));
      const Value filter =
          graph.constant(all.ordinary({numbers.filter, {window[0].size, window[1].size, 1, channels}}));
      const op::Conv conv{window, channels, productOf(all, numbers), Expr::argument(0, DType::I32)};
      writtenOut +=
          selectKernel(graph.add(conv, {x, filter}), {target()})->description().find("vmul") != std::string::npos;
      expectProduct(all, "depthwise", conv, {x, filter});
    }
  }
  EXPECT_GE(writtenOut, 8);
  std::move(all).check();
}

TEST(Tiles, KeepBytesWithAZeroPointNarrowOnHelium) {
  Problems all(targetNamed("cortex-m55"), 11);
  GraphBuilder graph;
  const Value weights = graph.constant(all.random().tensor({DType::U8, {256, 60}}, 0, 255));
  graph.addOutput("y", graph.matmul(graph.addInput("x", {DType::U8, {6, 256}}), weights, {DType::I32, 3, 200}));
  EXPECT_EQ(schedule(std::move(graph).finish(), all.target()).regions[Region::Constants].bytes, 256 * 60 + 60 * 4);
}

/// Each `step` weights of a channel have one sign and sum to 255, but for a few that sum to one more, or to much more.
Tensor weightsAtTheBound(const Shape& shape, int64_t step) {
  const int64_t channels = shape.back();
  return Tensor::generate({DType::I8, shape}, [&](int64_t i) {
    const int64_t k = i / channels;
    const int64_t channel = i % channels;
    const int64_t kind = (k / step + 7 * channel) % 97;
    const int64_t size = kind == 0 && k % step < 4 ? 127 - (step > 4 ? 40 : 0)
                                                   : 256 / step - (kind != 1 && k % step == channel % step ? 1 : 0);
    return Scalar::ofInteger(DType::I8, channel % 2 == 0 ? size : -size);
  });
}

TEST(Tiles, SumAtTheLimitsOfBoundedWeights) {
  for (const Target& target :
       {targetNamed("cortex-m3"), variant("cortex-m3", ",+reserve-r9,+strict-align"), targetNamed("rv32imc")}) {
    Problems all(target, 12);
    GraphBuilder& graph = all.graph();
    for (const auto [step, depth] : {std::pair{4, 61}, {4, 144}, {8, 126}, {16, 128}, {8, 1024}}) {
      const Value weights = graph.constant(weightsAtTheBound({depth, 67}, step));
      // The deepest would take too much scratch, and RISC-V has better tiles for many rows.
      for (const int64_t rows : depth < 1024 && target.has("mclass") ? std::vector{1, 47} : std::vector{1}) {
        for (const bool isRandom : {false, true}) {
          const TensorType type{DType::I8, {rows, depth}};
          const auto extreme = [&](int64_t i) { return Scalar::ofInteger(DType::I8, i / depth % 3 < 2 ? -128 : 127); };
          const Value x = all.input(isRandom ? all.ordinary(type) : Tensor::generate(type, extreme));
          const Value sums = graph.matmul(x, weights, {DType::I32, -128});
          EXPECT_THAT(selectKernel(*sums.node, {all.target()})->description(), testing::HasSubstr("deep"));
          all.expect(fmt::format("{} {} {} {}", step, depth, rows, isRandom), sums);
        }
      }
    }
    std::move(all).check();
  }
}

TEST(Tiles, SumAtTheLimitOfJoinedWeights) {
  Problems all(targetNamed("cortex-m4"), 10);
  GraphBuilder& graph = all.graph();
  for (const int64_t depth : {256, 260}) {
    for (const int64_t rows : {1, 6}) {
      const Value x = all.input(Tensor::filled({rows, depth}, Scalar::ofInteger(DType::I8, 127)));
      const Tensor weights = Tensor::generate({DType::I8, {depth, 8}}, [](int64_t i) {
        return Scalar::ofInteger(DType::I8, (i % 8 / 2 >> i % 2) % 2 == 0 ? 127 : -127);
      });
      all.expect(fmt::format("{} {}", rows, depth), graph.matmul(x, graph.constant(weights), {DType::I32, -128}));
    }
  }
  std::move(all).check();
}

/// QEMU lacks these instructions, and so may the host.
TEST(Tiles, RunExpandedForAvx512AndVnni) {
  if (targetNamed("host").architecture != Architecture::X86) GTEST_SKIP() << "this is not an x86 machine";
  Target target = targetNamed("expanded-avx512");
  checkBytesAndFloats(target);
  target.features.insert("avx512vnni");
  checkBytesAndFloats(target);
}

std::string assemblyOfLayer(const Target& target, const Numbers& numbers) {
  Problems layer(target, 3);
  GraphBuilder& graph = layer.graph();
  const Value x = layer.input(layer.ordinary({numbers.input, {24, 64}}));
  graph.addOutput("y", graph.matmul(x, graph.constant(layer.ordinary({numbers.filter, {64, 64}})),
                                    {numbers.accumulator, 0, numbers.filterZero}));
  return generateAssembly(schedule(std::move(graph).finish(), target), target);
}

TEST(Tiles, EmitTheirInstruction) {
  const struct {
    const char* preset;
    const char* features;
    Numbers numbers;
    const char* instruction;
  } cases[] = {
      {"x86-64-v2", "", bytes, "pmaddwd"},
      {"x86-64-v3", "", bytes, "vpmaddwd[^\n]*ymm"},
      {"x86-64-v3", "", floats, "vfmadd[^\n]*ymm"},
      {"x86-64-v3", "+avxvnni", bytes, "vpdpbusd[^\n]*ymm"},
      {"x86-64-v4", "", bytes, "vpmaddwd[^\n]*zmm"},
      {"x86-64-v4", "", floats, "vfmadd[^\n]*zmm"},
      {"x86-64-v4", "+avxvnni", words, "vpmaddwd[^\n]*zmm"},
      {"x86-64-v4", "+avx512vnni", bytes, "vpdpbusd[^\n]*zmm"},
      {"aarch64", "", bytes, "smlal"},
      {"raspberry-pi-4", "", bytes, "sadalp"},
      {"aarch64", "", floats, "fmla"},
      {"aarch64", ",+dotprod", bytes, "sdot"},
      {"aarch64", ",+dotprod,+i8mm", bytes, "smmla"},
      {"armv7-a", "", bytes, "vmlal"},
      {"aarch64", ",+dotprod", legacyBytes, "sdot"},
      {"x86-64-v3", "+avxvnni", legacyBytes, "vpdpbusd"},
      {"cortex-m4", "", bytes, "smlad"},
      {"cortex-m4", "", floats, "vldmia"},
      {"cortex-m55", "", bytes, "vmladava|vmlava"},
      {"cortex-m55", "", floats, "vfma.f32\tq"},
  };
  for (const auto& [preset, features, numbers, instruction] : cases) {
    const std::string assembly = assemblyOfLayer(variant(preset, features), numbers);
    EXPECT_TRUE(testing::Value(assembly, testing::ContainsRegex(instruction)))
        << preset << features << " " << instruction;
  }
}

}  // namespace
}  // namespace ingot
