#include <fmt/core.h>

#include "kernels/harness.h"

namespace ingot {
namespace {

using enum DType;
using Elementwise = OnEveryTarget;

Shape randomShape(Problems& problems) { return problems.awkwardShape(problems.oneOf({0, 1, 2, 2, 3, 3, 4, 5}), 700); }

/// A constant or a view that broadcasts to the shape.
Value broadcastOperand(Problems& problems, DType dtype, Shape shape) {
  for (int64_t& extent : shape) extent = problems.chance(0.4) ? 1 : extent;
  const Tensor contents = problems.ordinary({dtype, shape});
  return problems.chance(0.3) ? problems.graph().constant(contents) : problems.viewedInput(contents);
}

Expr quantizedAdd(Expr a, Expr b) {
  const Expr sum =
      rescaleTwice((cast(I32, a) + 5) << 20, 1 << 30, 0) + rescaleTwice((cast(I32, b) - 7) << 20, 1623821475, -2);
  return cast(I8, clamp(rescaleTwice(sum, 1098017566, -18) - 3, -128, 127));
}

void addMap(Problems& problems) {
  struct Body {
    DType dtype;
    Expr (*make)(Expr, Expr);
    Tolerance tolerance;
  };
  const Body body = problems.oneOf<Body>({
      {F32, [](Expr a, Expr b) { return max(a - b, 0); }},
      {F32, [](Expr a, Expr b) { return a * b; }},
      {F32, [](Expr a, Expr b) { return a < b; }},
      {F32, [](Expr a, Expr b) { return sigmoid(a) * b; }, {1e-6}},
      {F32, [](Expr a, Expr b) { return cast(I8, roundEven(a / b)); }},
      {I8, quantizedAdd},
      {U8, [](Expr a, Expr b) { return max(a, b); }},
      {I16, [](Expr a, Expr b) { return cast(I16, clamp(cast(I32, a) + cast(I32, b), -32768, 32767)); }},
      {I64, [](Expr a, Expr b) { return a - b; }},
      {Bool, [](Expr a, Expr b) { return a & ~b; }},
      {F16, [](Expr a, Expr b) { return a + b; }},
  });
  const Shape shape = randomShape(problems);
  const Value a = problems.viewedInput(problems.ordinary({body.dtype, shape}));
  const Value b = broadcastOperand(problems, body.dtype, shape);
  problems.expectThroughView(fmt::format("map of {} and {}", toString(a.type()), toString(b.type())),
                             problems.graph().map(body.make, a, b), body.tolerance);
}

void addMovement(Problems& problems) {
  GraphBuilder& graph = problems.graph();
  const TensorType type{problems.oneOf({Bool, I8, I8, I16, F16, F32, F32, I64}), randomShape(problems)};
  const Value x = problems.viewedInput(problems.ordinary(type));
  const auto amounts = [&] {
    Dims dims(type.rank());
    for (int64_t& amount : dims) amount = problems.oneOf({0, 0, 1, 3});
    return dims;
  };
  switch (type.rank() == 0 ? 0 : problems.random().integer(0, 5)) {
    case 1: {
      const Dims before = amounts();
      return problems.expect("pad", graph.pad(x, before, amounts(), problems.ordinary({type.dtype, {}}).at(0)));
    }
    case 2:
      return problems.expectThroughView(
          "broadcast", graph.broadcast(broadcastOperand(problems, type.dtype, type.shape), type.shape));
    case 3: {
      const int axis = static_cast<int>(problems.random().integer(0, type.rank() - 1));
      return problems.expectThroughView("iota", graph.iota({problems.oneOf({I32, I64, F32}), type.shape}, axis));
    }
    default: return problems.expectThroughView("copy", x);
  }
}

TEST_P(Elementwise, MapsMatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(24); ++i) addMap(all);
  std::move(all).check();
}

TEST_P(Elementwise, CopiesAndFillsMatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(16); ++i) addMovement(all);
  for (const Shape& shape : {Shape{19, 21}, Shape{3, 40}, Shape{40, 3}}) {
    const Value x = all.input(all.ordinary({all.oneOf({I8, I16, F32, F32}), shape}));
    all.expect("transpose", all.graph().transpose(x, {1, 0}));
  }
  std::move(all).check();
}

TEST_P(Elementwise, ShortRowsWithSmallStridesReadTheRightElements) {
  Problems all = problems();
  const Value x = all.input(all.ordinary({F32, {40}}));
  for (const int64_t step : {-4, -1, 2, 3, 4}) {
    for (const int64_t count : {2, 3}) all.expect("slice", all.graph().sliceAxis(x, 0, 20, count, step));
  }
  std::move(all).check();
}

TEST_P(Elementwise, SmallCodeGivesTheSameResults) {
  Problems all = problems();
  for (int i = 0; i < scaled(4); ++i) {
    addMap(all);
    addMovement(all);
  }
  std::move(all).check({Goal::Size});
}

INSTANTIATE_TEST_SUITE_P(, Elementwise, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
