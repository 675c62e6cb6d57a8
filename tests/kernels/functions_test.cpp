// The inline float32 functions against the bounds that kernels/scalar/functions.h states.
#include <array>
#include <cfloat>
#include <cmath>

#include <fmt/core.h>

#include "graph/interpreter.h"
#include "kernels/harness.h"

namespace ingot {
namespace {

struct Function {
  ScalarOp op;
  double bound;
  /// Where most of the arguments are drawn from.
  double low;
  double high;
};

constexpr Function functions[] = {
    {ScalarOp::Sqrt, 0.5, 0, 4},      {ScalarOp::Exp, 1.5, -105, 90},  {ScalarOp::Log, 1.5, 0, 4},
    {ScalarOp::Sigmoid, 3, -105, 20}, {ScalarOp::Tanh, 7, -11, 11},    {ScalarOp::Erf, 7, -5, 5},
    {ScalarOp::Sin, 3, -5000, 5000},  {ScalarOp::Cos, 3, -5000, 5000}, {ScalarOp::Pow, 5, 0, 4},
};

constexpr double specials[] = {0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e30, -1e30, FLT_MAX, INFINITY, -INFINITY, NAN};
constexpr int64_t specialCount = std::size(specials);

/// In units of the last place of `exact` as a float32. Infinity counts as the float after the largest.
double errorOf(double actual, double exact, bool flushes) {
  if (std::isnan(exact) || std::isnan(actual)) return std::isnan(exact) == std::isnan(actual) ? 0 : INFINITY;
  if (flushes && std::abs(exact) < 2 * FLT_MIN && actual == 0) return 0;
  if (std::signbit(actual) != std::signbit(exact) || (std::isinf(exact) && actual != exact)) return INFINITY;
  const auto limited = [](double x) { return std::min(std::abs(x), 0x1p128); };
  const int exponent = std::ilogb(std::clamp<double>(std::abs(exact), FLT_MIN, FLT_MAX));
  return std::ldexp(std::abs(limited(actual) - limited(exact)), 23 - exponent);
}

class Functions : public OnEveryTarget {
 protected:
  /// Every pair of special values, then arbitrary bits, the function's own range, and smaller parts of that.
  std::vector<Tensor> argumentsOf(const Function& function, Random& random) const {
    const TensorType type{DType::F32, {scaled(runsOnHost(target()) ? 16000 : 2000)}};
    const Tensor x = Tensor::generate(type, [&](int64_t i) {
      if (i < specialCount * specialCount) return Scalar::ofReal(DType::F32, specials[i / specialCount]);
      const Scalar any = Scalar::ofBits(DType::F32, random.bits() >> 32);
      const bool isFlushed = flushesDenormals(target()) && std::abs(any.real()) < FLT_MIN;
      if (i % 4 == 0 && !isFlushed) return any;
      const int smaller = i % 4 == 1 ? static_cast<int>(random.integer(0, 12)) : 0;
      return Scalar::ofReal(DType::F32, std::ldexp(random.real(function.low, function.high), -smaller));
    });
    if (function.op != ScalarOp::Pow) return {x};
    return {x, Tensor::generate(type, [&](int64_t i) {
              if (i < specialCount * specialCount) return Scalar::ofReal(DType::F32, specials[i % specialCount]);
              const double spanningAllResults = random.real(-105, 90) / std::log(std::abs(x.at(i).real()));
              return Scalar::ofReal(DType::F32, i % 3 == 0 ? std::round(spanningAllResults) : spanningAllResults);
            })};
  }
};

TEST_P(Functions, StayWithinTheirBounds) {
  Random random = problems().random();
  GraphBuilder builder;
  std::vector<Tensor> inputs;
  std::vector<std::vector<Tensor>> arguments;
  for (const Function& function : functions) {
    GraphBuilder::Values operands;
    for (const Tensor& argument : arguments.emplace_back(argumentsOf(function, random))) {
      inputs.push_back(argument);
      operands.push_back(builder.addInput(fmt::format("x{}", inputs.size()), argument.type()));
    }
    const auto body = [&](std::span<const Expr> x) { return Expr::apply(function.op, {x.begin(), x.end()}); };
    builder.addOutput(std::string(nameOf(function.op)), builder.mapAll(operands, body));
  }
  const auto runner = makeRunner(schedule(std::move(builder).finish(), target()), target());
  EXPECT_TRUE(runner->code().libmFunctions.empty());
  const std::vector<Tensor> results = runner->run(inputs);

  for (size_t f = 0; f < results.size(); ++f) {
    const ScalarOp op = functions[f].op;
    double worst = 0;
    for (int64_t i = 0, count = results[f].elements(); i < count && worst <= functions[f].bound; ++i) {
      const std::array x{arguments[f].front().at(i).to(DType::F64), arguments[f].back().at(i).to(DType::F64)};
      const double actual = results[f].at(i).real();
      const double exact = evaluate(op, std::span(x).first(arguments[f].size())).real();
      worst = std::max(worst, errorOf(actual, exact, flushesDenormals(target())));
      EXPECT_LE(worst, functions[f].bound)
          << fmt::format("{}({}, {}) is {}, not {}", nameOf(op), x[0].real(), x[1].real(), actual, exact);
      if (op >= ScalarOp::Tanh && (std::abs(actual) > 1 || std::isinf(x[0].real())) && !std::isnan(exact)) {
        EXPECT_EQ(actual, exact) << nameOf(op) << " must end exactly at its limits";
      }
    }
    RecordProperty(std::string(nameOf(op)), fmt::format("{:.2f}", worst));
  }
}

INSTANTIATE_TEST_SUITE_P(, Functions, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
