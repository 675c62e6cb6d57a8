#include <utility>

#include <fmt/core.h>

#include "ingot/error.h"
#include "kernels/harness.h"
#include "kernels/indexing/index_pattern.h"

namespace ingot {
namespace {

using enum DType;
using Indexing = OnEveryTarget;

/// What a few nested loops would count, wrapped into range.
Tensor patternedIndices(Problems& problems, const Shape& shape, int64_t extent) {
  const int64_t first = problems.random().integer(0, extent - 1);
  const int64_t inner = problems.oneOf<int64_t>({1, 2, 3, shape.empty() ? 1 : std::max<int64_t>(shape.back(), 1)});
  const int64_t innerStep = problems.oneOf({0, 1, 1, -1, 3});
  const int64_t outerStep = problems.oneOf({0, 1, 4});
  return Tensor::generate({I32, shape}, [&](int64_t i) {
    return Scalar::ofInteger(I32, std::abs(first + i % inner * innerStep + i / inner * outerStep) % extent);
  });
}

Value randomIndices(Problems& problems, const Shape& shape, int64_t extent) {
  if (problems.chance(0.4)) return problems.graph().constant(patternedIndices(problems, shape, extent));
  const Tensor indices =
      problems.random().tensor({problems.oneOf({I32, I64}), shape}, 0, static_cast<double>(extent - 1));
  return problems.chance(0.3) ? problems.graph().constant(indices) : problems.viewedInput(indices);
}

void addGather(Problems& problems) {
  const TensorType type{problems.oneOf({Bool, I8, I16, F32, I64}),
                        problems.awkwardShape(problems.oneOf({1, 2, 3, 4}), 400)};
  const int axis = static_cast<int>(problems.random().integer(0, type.rank() - 1));
  const int batchAxes = static_cast<int>(problems.random().integer(0, axis));
  Shape shape = problems.awkwardShape(problems.oneOf({0, 1, 1, 2}), 12);
  shape.insert(shape.begin(), type.shape.begin(), type.shape.begin() + batchAxes);
  const Value data = problems.viewedInput(problems.ordinary(type));
  const Value indices = randomIndices(problems, shape, type.shape[axis]);
  problems.expectThroughView(fmt::format("gather from {} along {}", toString(type), axis),
                             problems.graph().gather(data, indices, axis, batchAxes));
}

void addScatter(Problems& problems) {
  TensorType type{problems.oneOf({I8, I32, F32}), problems.awkwardShape(problems.oneOf({1, 2, 2}), 400)};
  Value data = problems.viewedInput(problems.ordinary(type));
  // An intermediate result can be updated where it lies.
  if (problems.chance(0.5)) data = problems.graph().map([](Expr x) { return -x; }, data);
  const int64_t rows = std::exchange(type.shape[0], problems.oneOf({0, 1, 3, 9, 9}));
  const Value indices = randomIndices(problems, {type.shape[0]}, rows);
  const Value updates = problems.viewedInput(problems.ordinary(type));
  const auto combiner = problems.oneOf<std::optional<Combiner>>({{}, {}, Combiner::Add, Combiner::Max});
  problems.expectThroughView("scatter into " + toString(data.type()),
                             problems.graph().scatter(data, indices, updates, combiner));
}

/// As a resize has them: several views of one image, each through the indices of one axis or two.
void addMapOfGathers(Problems& problems) {
  GraphBuilder& graph = problems.graph();
  const Shape shape{problems.oneOf({1, 2}), 5, 4, problems.oneOf({1, 3, 19})};
  const Value image = problems.viewedInput(problems.ordinary({problems.oneOf({I8, I16}), shape}));
  const Dims extents{0, problems.oneOf({2, 9}), problems.oneOf({3, 17})};
  const auto pick = [&](Value x, int axis) {
    const Tensor indices = problems.random().tensor({I32, {extents[axis]}}, 0, static_cast<double>(shape[axis] - 1));
    return graph.gather(x, graph.constant(indices), axis);
  };
  const Value left = pick(image, 2);
  const Value stored = pick(pick(image, 1), 2);
  const Value weights = problems.input(problems.ordinary({I32, {1, 1, extents[2], 1}}));
  const auto blend = [](Expr a, Expr b, Expr c, Expr w) { return cast(I32, a) * w - cast(I32, b) * 3 + cast(I32, c); };
  const Value top = pick(left, 1);
  problems.expectThroughView("map of gathers from " + toString(image.type()),
                             graph.map(blend, top, pick(left, 1), stored, weights));
  if (problems.chance(0.3)) problems.expect("a gather that is also a result", top);
}

TEST_P(Indexing, MapsReadThroughGathers) {
  Problems all = problems();
  for (int i = 0; i < scaled(4); ++i) addMapOfGathers(all);
  std::move(all).check();
}

TEST_P(Indexing, MapsReadFourNeighboursOfManyChannels) {
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  const Value image = all.input(all.ordinary({I8, {3, 27}}));
  const auto rows = [&](const Dims& indices) {
    return graph.gather(image, graph.constant(Tensor::ofIntegers({I32, {2}}, indices)), 0);
  };
  const auto blend = [](Expr a, Expr b, Expr c, Expr d) {
    return cast(I32, a) * 7 + cast(I32, b) * 5 - cast(I32, c) * 3 + cast(I32, d);
  };
  all.expect("blend", graph.map(blend, rows({0, 1}), rows({2, 0}), rows({1, 1}), rows({2, 1})));
  std::move(all).check();
}

TEST_P(Indexing, MatchesTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(8); ++i) {
    addGather(all);
    addScatter(all);
  }
  std::move(all).check();
}

TEST_P(Indexing, AnIndexOutOfRangeFailsTheInference) {
  GraphBuilder graph;
  const TensorType type{I32, {5, 3}};
  const Value data = graph.addInput("data", type);
  const Value rows = graph.gather(data, graph.addInput("from", {I64, {1}}), 0);
  graph.addOutput("moved", graph.scatter(data, graph.addInput("to", {I32, {1}}), rows));
  const auto runner = makeRunner(schedule(std::move(graph).finish(), target()), target());

  const auto fails = [&](int64_t from, int64_t to) {
    try {
      runner->run(std::vector{Random(1).tensor(type, 0, 9), Tensor::filled({1}, Scalar::ofInteger(I64, from)),
                              Tensor::filled({1}, Scalar::ofInteger(I32, to))});
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::Invalid) << error.what();
      return true;
    }
    return false;
  };
  EXPECT_FALSE(fails(4, 0));
  EXPECT_TRUE(fails(5, 0));
  EXPECT_TRUE(fails(int64_t{1} << 32, 0));
  EXPECT_TRUE(fails(0, -1));
  EXPECT_TRUE(fails(0, INT32_MAX));
}

TEST(IndexPattern, FindsTheLoopsOfAnUpsamplingAndNoneInAShuffle) {
  const auto patternOf = [](const Dims& values) { return findIndexPattern(Tensor::ofIntegers({I32, {6}}, values)); };
  const std::optional<IndexPattern> pattern = patternOf({7, 7, 5, 5, 3, 3});
  ASSERT_TRUE(pattern);
  EXPECT_EQ(pattern->first, 7);
  std::vector<Dims> loops;
  for (const auto& loop : pattern->loops) loops.push_back({loop.trips, loop.indexStep, loop.positionStep});
  EXPECT_EQ(loops, (std::vector<Dims>{{2, 0, 1}, {3, -2, 2}}));
  EXPECT_FALSE(patternOf({7, 7, 5, 5, 3, 4}));
}

INSTANTIATE_TEST_SUITE_P(, Indexing, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
