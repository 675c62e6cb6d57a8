#include "import/onnx/pairwise_coupling.h"

#include "import/axes.h"

namespace ingot::onnx {
namespace {

/// [rows, i, j]: the probability of class i against class j, and 0 against itself.
Value duelsOf(GraphBuilder& builder, Value pairs, int64_t classes) {
  const int64_t count = pairs.shape()[1];
  const Value losses = builder.map([](Expr p) { return 1 - p; }, pairs);
  const Value choices = padAxis(builder, builder.concat({pairs, losses}, 1), 1, 0, 1, Scalar::ofReal(DType::F32, 0));
  const Tensor picks = Tensor::generate({DType::I32, {classes, classes}}, [&](int64_t at) {
    const int64_t i = at / classes;
    const int64_t j = at % classes;
    return Scalar::ofInteger(DType::I32, i == j  ? 2 * count
                                         : i < j ? pairPosition(i, j, classes)
                                                 : count + pairPosition(j, i, classes));
  });
  return builder.gather(choices, builder.constant(picks), 1);
}

/// p'Qp - Qp, which is 0 at the solution.
Value residualOf(GraphBuilder& builder, Value q, Value p) {
  const Value terms = builder.map(std::multiplies(), q, insertAxis(builder, p, 1));
  const Value qp = builder.reshape(builder.reduce(terms, Combiner::Add, {2}), p.shape());
  return builder.map(std::minus(), builder.reduce(builder.map(std::multiplies(), p, qp), Combiner::Add, {1}), qp);
}

}  // namespace

Value couplePairs(GraphBuilder& builder, Value pairs, int64_t classes) {
  using Values = GraphBuilder::Values;
  constexpr int64_t mostSweeps = 100;
  const double tolerance = 0.005 / static_cast<double>(classes);
  const Shape shape{pairs.shape()[0], classes};

  const Value wins = duelsOf(builder, pairs, classes);
  const Value losses = builder.transpose(wins, {0, 2, 1});
  const Value squares = builder.reduce(builder.map([](Expr x) { return x * x; }, losses), Combiner::Add, {2});
  const Value q = builder.map(
      [](Expr i, Expr j, Expr square, Expr win, Expr loss) { return select(equal(i, j), square, -loss * win); },
      positions(builder, DType::I32, classes, 1, 3), positions(builder, DType::I32, classes, 2, 3), squares, wins,
      losses);
  const Value diagonal = builder.reshape(squares, shape);

  const auto sweep = [&](GraphBuilder& body, Value, const Values& carried) -> Values {
    const Value strays = body.map([&](Expr r) { return abs(r) >= tolerance; }, residualOf(body, q, carried[1]));
    const Value goesOn = body.reduce(strays, Combiner::Max, {1});
    const auto improve = [&](GraphBuilder& step, Value chosen, const Values& p) -> Values {
      const Value change =
          step.map([](Expr moves, Expr i, Expr t, Expr r, Expr d) { return select(moves & equal(i, t), r / d, 0); },
                   goesOn, positions(step, DType::I32, classes, 1, 2), chosen, residualOf(step, q, p[0]), diagonal);
      return {step.map([](Expr x, Expr own, Expr all) { return (x + own) / (1 + all); }, p[0], change,
                       step.reduce(change, Combiner::Add, {1}))};
    };
    return {body.reshape(body.reduce(goesOn, Combiner::Max, {0}), {}),
            body.loop(classes, false, {carried[1]}, improve)[0]};
  };
  const Value even = filled(builder, shape, Scalar::ofReal(DType::F32, 1 / static_cast<double>(classes)));
  return builder.loop(mostSweeps, true, {builder.constant(Scalar::ofInteger(DType::Bool, 1)), even}, sweep)[1];
}

}  // namespace ingot::onnx
