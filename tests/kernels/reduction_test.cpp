#include <cmath>

#include <fmt/core.h>

#include "graph/interpreter.h"
#include "kernels/harness.h"

namespace ingot {
namespace {

using enum DType;
using Reductions = OnEveryTarget;

struct Folding {
  Combiner combiner;
  DType element;
  DType accumulator;
};

Folding randomFolding(Problems& problems) {
  using enum Combiner;
  return problems.oneOf<Folding>({{Add, F32, F32},
                                  {Add, F32, F32},
                                  {Max, F32, F32},
                                  {Min, F32, F32},
                                  {Add, I8, I32},
                                  {Add, I8, I32},
                                  {Add, U8, I32},
                                  {Max, I8, I8},
                                  {Max, I8, I8},
                                  {Min, U8, U8},
                                  {Max, I16, I16},
                                  {Mul, I32, I32},
                                  {Add, I64, I64},
                                  {Max, Bool, Bool},
                                  {Min, F64, F64},
                                  {Add, F16, F32}});
}

/// Floats are multiples of 1/4, so that a sum is exact in any order; a few may be NaN or infinite.
Value foldedInput(Problems& problems, const TensorType& type) {
  if (!isFloat(type.dtype)) return problems.viewedInput(problems.ordinary(type));
  const double share = problems.oneOf({0.0, 0.02});
  return problems.viewedInput(Tensor::generate(type, [&](int64_t) {
    const double ordinary = static_cast<double>(problems.random().integer(-40, 40)) / 4;
    return Scalar::ofReal(type.dtype,
                          problems.chance(share) ? problems.oneOf<double>({NAN, INFINITY, -INFINITY}) : ordinary);
  }));
}

/// Half the time with an epilogue that takes an operand.
template <typename Primitive>
Value addWithEpilogue(Problems& problems, Primitive primitive, Value x, const TensorType& result) {
  if (problems.chance(0.5) || result.dtype == Bool) return problems.graph().add(primitive, {x}).result();
  TensorType type = result;
  for (int64_t& extent : type.shape) extent = problems.chance(0.5) ? 1 : extent;
  const Expr difference = primitive.epilogue - Expr::argument(1, type.dtype);
  primitive.epilogue = type.dtype == I32 ? cast(I8, clamp(difference / 9, -128, 127)) : max(difference, 0);
  const Value operand = problems.viewedInput(problems.random().tensor(type, -4, 4));
  return problems.graph().add(primitive, {x, operand}).result();
}

int randomAxis(Problems& problems, const Shape& shape) {
  return static_cast<int>(problems.random().integer(0, std::ssize(shape) - 1));
}

void addReduce(Problems& problems) {
  const auto [combiner, element, accumulator] = randomFolding(problems);
  Shape shape = problems.awkwardShape(problems.oneOf({1, 2, 2, 3, 4}), 1200);
  Shape result = shape;
  Dims axes;
  const int certain = randomAxis(problems, shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis != certain && problems.chance(0.7)) continue;
    axes.push_back(axis);
    result[axis] = 1;
  }
  if (problems.chance(0.06)) shape[certain] = 0;
  const Value x = foldedInput(problems, {element, shape});
  const op::Reduce reduce{combiner, axes, accumulator, Expr::argument(0, accumulator)};
  problems.expectThroughView(fmt::format("reduce {} over {}", toString(x.type()), toString(axes)),
                             addWithEpilogue(problems, reduce, x, {accumulator, result}));
}

void addReduceWindow(Problems& problems) {
  const auto [combiner, element, accumulator] = randomFolding(problems);
  const Shape shape = problems.awkwardShape(problems.oneOf({1, 2, 3, 3, 4}), 900);
  std::vector<WindowAxis> window(shape.size());
  Shape result = shape;
  for (int i = 0; i < 2; ++i) {
    const int axis = randomAxis(problems, shape);
    do {
      window[axis] = {problems.oneOf({1, 2, 2, 3, 3, 5, 11}), problems.oneOf({1, 2, 3}), problems.oneOf({1, 1, 1, 2}),
                      problems.oneOf({0, 0, 1, 4}), problems.oneOf({0, 0, 1, 2})};
      result[axis] = window[axis].outputExtent(shape[axis]);
    } while (result[axis] == 0);
  }
  const Value x = foldedInput(problems, {element, shape});
  const op::ReduceWindow pool{combiner, window, accumulator, Expr::argument(0, accumulator)};
  problems.expectThroughView("reduce_window of " + toString(x.type()),
                             addWithEpilogue(problems, pool, x, {accumulator, result}));
}

void addSoftmaxAndNormalize(Problems& problems) {
  const DType dtype = problems.oneOf({F32, F32, F32, F32, F16});
  const Tolerance tolerance = dtype == F32 ? Tolerance{4e-6, 4e-6} : Tolerance{1e-3, 4e-3};
  Shape shape = problems.awkwardShape(problems.oneOf({1, 2, 2, 3}), 500);
  const int axis = problems.chance(0.5) ? static_cast<int>(shape.size()) - 1 : randomAxis(problems, shape);
  const Value x = foldedInput(problems, {dtype, shape});
  const std::string place = fmt::format(" of {} along {}", toString(x.type()), axis);
  problems.expectThroughView("softmax" + place, problems.graph().softmax(x, axis, problems.chance(0.3)), tolerance);
  const op::Normalize normalize{axis, 1e-2, problems.chance(0.7), Expr::argument(0, dtype)};
  problems.expectThroughView("normalize" + place, addWithEpilogue(problems, normalize, x, x.type()), tolerance);
}

void addCumulateAndTopK(Problems& problems) {
  const Folding folding = randomFolding(problems);
  const Shape shape = problems.awkwardShape(problems.oneOf({1, 2, 3}), 500);
  const int axis = randomAxis(problems, shape);
  const Value x = foldedInput(problems, {folding.accumulator, shape});
  problems.expectThroughView("cumulate", problems.graph().cumulate(x, folding.combiner, axis));

  const int64_t k = problems.oneOf<int64_t>({1, 1, problems.random().integer(1, shape[axis]), shape[axis]});
  const Value y = problems.viewedInput(problems.special({folding.element, shape}));
  const auto [values, indices] = problems.graph().topK(y, axis, k, problems.chance(0.5));
  const std::string name = fmt::format("top {} of {} along {}", k, toString(y.type()), axis);
  problems.expectThroughView("values of the " + name, values);
  problems.expectThroughView("indices of the " + name, indices);
}

TEST_P(Reductions, ReduceMatchesTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(16); ++i) addReduce(all);
  std::move(all).check();
}

TEST_P(Reductions, WindowsMatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(14); ++i) addReduceWindow(all);
  std::move(all).check();
}

TEST_P(Reductions, LinesMatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(6); ++i) {
    addSoftmaxAndNormalize(all);
    addCumulateAndTopK(all);
  }
  all.expect("two classes", all.graph().softmax(all.input(all.ordinary({F32, {37, 2}})), 1), {1e-6});
  std::move(all).check();
}

TEST_P(Reductions, SmallCodeGivesTheSameResults) {
  Problems all = problems();
  for (int i = 0; i < scaled(2); ++i) {
    addReduce(all);
    addReduceWindow(all);
    addSoftmaxAndNormalize(all);
  }
  std::move(all).check({Goal::Size});
}

TEST_P(Reductions, ChainsOfPoolsRunInLittleMemory) {
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  for (const DType dtype : {I8, F32}) {
    Value x = all.input(all.ordinary({dtype, {1, 23, 9, 12}}));
    for (const WindowAxis axis : {WindowAxis{3, 1, 1, 1, 1}, {2, 1, 2, 0, 1}, {3, 2, 1, 0, 1}}) {
      x = graph.reduceWindow(graph.map([](Expr y) { return -y; }, x), Combiner::Max, {{}, axis, axis, {}});
    }
    all.expect("pools", x);
  }
  std::move(all).check({Goal::Ram});
}

INSTANTIATE_TEST_SUITE_P(, Reductions, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
