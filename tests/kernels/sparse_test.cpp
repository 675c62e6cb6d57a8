#include <fmt/core.h>

#include "kernels/harness.h"
#include "kernels/select.h"

namespace ingot {
namespace {

using SparseProducts = OnEveryTarget;

/// Each output has a band of weights, which may be empty or touch an end, and now and then a stray one.
Tensor bandedFilter(Problems& problems, const TensorType& type, int64_t zero) {
  const int64_t outputs = type.shape.back();
  const int64_t depth = type.elements() / outputs;
  const int64_t widest = problems.oneOf({1, 4, 12});
  const Tensor dense = problems.ordinary(type);
  std::vector<Range> bands;
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t first = output * depth / (outputs - 1) - widest / 2;
    bands.push_back({first, first + problems.random().integer(0, widest)});
  }
  return Tensor::generate(type, [&](int64_t i) {
    const Range band = bands[i % outputs];
    const bool isKept = (i / outputs >= band.begin && i / outputs < band.end) || problems.chance(0.002);
    return isKept ? dense.at(i) : Scalar::ofInteger(type.dtype, zero);
  });
}

TEST_P(SparseProducts, MatchTheInterpreter) {
  using enum DType;
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  int sparse = 0;
  for (int i = 0; i < scaled(5); ++i) {
    const auto [input, filter, accumulator] = std::to_array<std::array<DType, 3>>(
        {{F32, F32, F32}, {I8, I8, I32}, {F32, F16, F32}, {U32, U16, U64}, {U8, U8, I32}})[i % 5];
    const Product product{accumulator, sizeOf(input) == 1 ? 7 : 0, filter == U8 ? 120 : 0};
    const int64_t depth = all.oneOf({201, 257, 300});
    const int64_t outputs = all.oneOf({13, 40});
    const Shape shape{all.oneOf({1, 1, 2}), all.oneOf({1, 3}), all.oneOf({1, 1, 6}), depth};
    const Value x = all.viewedInput(all.ordinary({input, shape}));
    const Value weights = graph.constant(bandedFilter(all, {filter, {1, 1, depth, outputs}}, product.filterZero));
    const Value bias = all.viewedInput(all.ordinary({accumulator, {1, all.oneOf<int64_t>({1, shape[1]}), 1, outputs}}));
    const Expr epilogue = Expr::argument(0, accumulator) + Expr::argument(1, accumulator);
    const Node& node = graph.add(
        all.chance(0.3) ? Op(op::Conv{{}, 1, product, epilogue}) : op::MatMul{product, epilogue}, {x, weights, bias});
    sparse += selectKernel(node, {target()})->facts().summation == Summation::Sparse ? 1 : 0;
    all.expectThroughView(fmt::format("{} by {}", toString(x.type()), toString(weights.type())), node.result(),
                          {1e-6, 2e-5});
  }
  EXPECT_GT(sparse, 0);
  const Goal goal = all.oneOf({Goal::Speed, Goal::Speed, Goal::Ram});
  std::move(all).check({goal});
}

TEST(SparseFilters, StayDenseUnlessMostlyZero) {
  const auto isSparse = [](int64_t oneIn) {
    GraphBuilder graph;
    const Value weights = graph.constant(Tensor::generate(
        {DType::F32, {240, 8}}, [&](int64_t i) { return Scalar::ofInteger(DType::I32, i / 8 < 240 / oneIn ? 3 : 0); }));
    const Value y = graph.matmul(graph.addInput("x", {DType::F32, {1, 240}}), weights, {});
    return selectKernel(*y.node, {targetNamed("cortex-m4")})->facts().summation == Summation::Sparse;
  };
  EXPECT_FALSE(isSparse(2));
  EXPECT_TRUE(isSparse(5));
}

INSTANTIATE_TEST_SUITE_P(, SparseProducts, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
