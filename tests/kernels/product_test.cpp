#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kernels/random_products.h"

namespace ingot {
namespace {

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

TEST_P(Products, MatchTheInterpreterOnEveryKindOfInteger) {
  if (!target().core().runsFromFlash) GTEST_SKIP() << "larger processors have one tile for them all";
  Problems seeds = problems();
  for (int i = 0; i < scaled(1); ++i) {
    for (const Goal goal : {Goal::Speed, Goal::Ram}) checkIntegers(target(), goal, seeds.random().bits());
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

}  // namespace
}  // namespace ingot
