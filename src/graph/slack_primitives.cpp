#include "graph/slack_primitives.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "graph/block_weights.h"
#include "graph/slack_formulas.h"
#include "graph/sparsity.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

Expr asReal(const Expr& x) { return cast(DType::F64, x); }

/// Whether each sum is one element times a power of two, or nothing, which no order of terms can change.
bool onlyPicks(const Tensor& filter) {
  const int64_t columns = filter.shape().back();
  std::vector<bool> taken(columns);
  for (int64_t position = 0, count = filter.elements(); position < count; ++position) {
    int exponent = 0;
    const double digits = std::fabs(std::frexp(filter.at(position).real(), &exponent));
    if (digits == 0) continue;
    if (digits != 0.5 || taken[position % columns]) return false;
    taken[position % columns] = true;
  }
  return true;
}

class SlackRules {
 public:
  SlackRules(GraphBuilder& builder, double tolerance) : builder_(builder), tolerance_(tolerance) {}

  Value of(const Op& op, const Uncertains& x, Value y) {
    return std::visit(Overloaded{
                          [&](const op::Conv& conv) { return ofProduct(conv, x[0], x[1], y); },
                          [&](const op::MatMul& matmul) { return ofProduct(matmul, x[0], x[1], y); },
                          [&](const op::BlockMatMul& product) { return ofBlockProduct(product, x, y); },
                          [&](const op::Reduce& reduce) { return ofCombining(reduce, reduce.combiner, x, y); },
                          [&](const op::ReduceWindow& pool) { return ofCombining(pool, pool.combiner, x, y); },
                          [&](const op::Cumulate& cumulate) { return ofCombining(cumulate, cumulate.combiner, x, y); },
                          [&](const op::TopK& topK) { return ofCombining(topK, Combiner::Max, x, y); },
                          [&](const op::Scatter& scatter) {
                            return scatter.combiner ? ofCombining(scatter, *scatter.combiner, x, y)
                                                    : ofMoving(scatter, x);
                          },
                          [&](const op::Softmax& softmax) { return ofSoftmax(softmax, x[0], y); },
                          [&](const op::Normalize& normalize) { return ofNormalize(normalize, x[0], y); },
                          [&](const op::Fourier& fourier) { return ofFourier(fourier, x, y); },
                          [&](const op::Trees& trees) { return ofTrees(trees, x[0], y); },
                          [&](const op::Custom&) { return Value(); },
                          [&](const auto& movement) { return ofMoving(movement, x); },
                      },
                      op);
  }

 private:
  using Values = GraphBuilder::Values;

  Value slackOrZeros(const Uncertain& x) { return ingot::slackOrZeros(builder_, x); }

  /// The primitive in float64, on what `change` makes of each operand that is neither an index nor a length.
  template <typename Primitive>
  Value applyTo(Primitive op, const Uncertains& x, const std::function<Value(const Uncertain&)>& change) {
    if constexpr (requires { op.accumulator; }) op.accumulator = DType::F64;
    if constexpr (requires { op.epilogue; }) op.epilogue = Expr::argument(0, DType::F64);
    if constexpr (std::is_same_v<Primitive, op::Pad>) op.value = Scalar::ofReal(DType::F64, 0);
    if constexpr (std::is_same_v<Primitive, op::Mask>) op.fill = Scalar::ofReal(DType::F64, 0);
    constexpr bool hasIndices = std::is_same_v<Primitive, op::Gather> || std::is_same_v<Primitive, op::Scatter> ||
                                std::is_same_v<Primitive, op::Mask> || std::is_same_v<Primitive, op::Append>;
    Values operands;
    for (size_t i = 0; i < x.size(); ++i) operands.push_back(hasIndices && i % 2 == 1 ? x[i].value : change(x[i]));
    return builder_.add(std::move(op), std::move(operands)).result();
  }

  Value ofMoving(const auto& op, const Uncertains& x) {
    return anySlack(x) ? applyTo(op, x, [&](const Uncertain& operand) { return slackOrZeros(operand); }) : Value();
  }

  /// The results rise with each element, or a product's size with each size, so the ends of the slack give their ends.
  Value ofCombining(const auto& op, Combiner combiner, const Uncertains& x, Value y) {
    const bool rounds = combiner == Combiner::Add || combiner == Combiner::Mul;
    if (!rounds && !anySlack(x)) return {};
    if (y.dtype() == DType::Bool) return {};
    if (isInteger(y.dtype()) && (rounds || x[0].value.dtype() != y.dtype())) return {};
    const double share = rounds ? shareOfSum(y) : 0;
    const auto sized = [&](const Expr& v) { return combiner == Combiner::Mul ? abs(asReal(v)) : asReal(v); };
    const auto end = [&](double side) {
      const auto moved = [&](const Expr& v, const Expr& slack) {
        return sized(v) + (slack + finiteOrZero(abs(asReal(v))) * share) * side;
      };
      return applyTo(op, x, [&](const Uncertain& v) { return builder_.map(moved, v.value, slackOrZeros(v)); });
    };
    // A sum that is moved by nothing differs from `y` only by the rounding of `y`.
    const auto farther = [&](const Expr& low, const Expr& high, const Expr& v) {
      return max(distanceBetween(cast(y.dtype(), low), sized(v)), distanceBetween(cast(y.dtype(), high), sized(v)));
    };
    const Value high = end(1);
    return builder_.map(farther, combiner == Combiner::Mul ? high : end(-1), high, y);
  }

  Value ofBlockProduct(const op::BlockMatMul& product, const Uncertains& x, Value y) {
    const auto contents = [&](size_t i) { return builder_.evaluate(x[i].value).value(); };
    const Value filter = builder_.constant(expandedWeights(product, contents(1), contents(2), contents(3)));
    Uncertain a = x[0];
    if (product.roundsInput && a.slack) {
      // An input that is not exact may round to the next step.
      const Shape blocks{a.value.type().elements() / product.block, product.block};
      const Value sizes = builder_.map([](const Expr& v) { return abs(asReal(v)); }, builder_.reshape(a.value, blocks));
      const Value largest = builder_.broadcast(builder_.reduce(sizes, Combiner::Max, {1}), blocks);
      a.slack = builder_.map([](const Expr& slack, const Expr& most) { return slack + most / stepsOfRoundedInput; },
                             a.slack, builder_.reshape(largest, a.value.shape()));
    }
    return ofProduct(op::MatMul{{}, product.epilogue}, a, {filter}, y);
  }

  template <typename Primitive>
  Value ofProduct(Primitive op, const Uncertain& x, const Uncertain& filter, Value y) {
    if (isInteger(y.dtype())) return {};
    const Product product = std::exchange(op.product, {DType::F64});
    op.epilogue = Expr::argument(0, DType::F64);
    const auto sumOf = [&](Value a, Value b) { return builder_.add(op, {a, b}).result(); };
    const auto squares = [&](const Uncertain& factor, int64_t zero, double ofValue, double ofSlack) {
      const auto square = [&](const Expr& v, const Expr& slack) {
        const Expr size = finiteOrZero(asReal(v) - zero) * ofValue;
        return ofSlack == 0 ? size * size : size * size + slack * slack;
      };
      return builder_.map(square, factor.value, slackOrZeros(factor));
    };
    // Winograd's method rounds even a single term.
    bool exact = filter.value.constant() && product.filterZero == 0 && onlyPicks(*filter.value.constant());
    if constexpr (requires { op.window; }) exact = exact && op.window[0].size * op.window[1].size == 1;
    // A NaN or an infinity may or may not meet the zeros of a constant that is mostly those.
    const auto skipsZeros = [](Value factor, int64_t zero) {
      return factor.constant() && isMostlyZero(*factor.constant(), zero);
    };
    const bool skips = skipsZeros(filter.value, product.filterZero) || skipsZeros(x.value, product.inputZero);
    if (exact && !x.slack && !skips) return {};

    const double share = exact ? 0 : shareOfSum(y);
    Value variance = sumOf(squares(x, product.inputZero, share, 1), squares(filter, product.filterZero, 1, 0));
    if (filter.slack)
      variance =
          builder_.map(std::plus(), variance, sumOf(squares(x, product.inputZero, 1, 1), squares(filter, 0, 0, 1)));
    return builder_.map(
        [&](const Expr& v, const Expr& sum) {
          const Expr slack = unboundedIfNaN(sqrt(v)) + finiteOrZero(abs(asReal(sum))) * share;
          return skips ? select(equal(sum, sum), slack, Scalar::highest(DType::F64)) : slack;
        },
        variance, y);
  }

  /// A share is least when its element falls and all the others rise.
  Value ofSoftmax(const op::Softmax& softmax, const Uncertain& x, Value y) {
    const Value slack = slackOrZeros(x);
    const auto end = [&](double side) {
      const Value others =
          builder_.map([&](const Expr& v, const Expr& s) { return asReal(v) - s * side; }, x.value, slack);
      const auto own = [&](const Expr& logarithm, const Expr& s) {
        const Expr moved = min(logarithm + s * (2 * side), 0);
        return softmax.logarithm ? moved : exp(moved);
      };
      return builder_.map(own, builder_.softmax(others, softmax.axis, true), slack);
    };
    const auto farther = [&](const Expr& low, const Expr& high, const Expr& v) {
      const Expr size = finiteOrZero(abs(asReal(v))) + (softmax.logarithm ? 1 : 0);
      return max(distanceBetween(low, v), distanceBetween(high, v)) + size * shareOfSum(y) +
             std::numeric_limits<float>::min();
    };
    return builder_.map(farther, end(-1), end(1), y);
  }

  /// An element moves with its own slack and the mean's, and all are scaled by what that does to the deviation.
  Value ofNormalize(const op::Normalize& normalize, const Uncertain& x, Value y) {
    const int64_t count = y.shape()[normalize.axis];
    const auto meanOf = [&](const auto& term, auto... operands) {
      const Value sum = builder_.reduce(builder_.map(term, operands...), Combiner::Add, {normalize.axis});
      return builder_.map([&](const Expr& total) { return total / count; }, sum);
    };
    const auto ifCentered = [&](const Expr& v) { return normalize.centered ? v : Scalar::ofReal(DType::F64, 0); };
    const Value slack = slackOrZeros(x);
    const Value mean = meanOf([&](const Expr& v) { return ifCentered(asReal(v)); }, x.value);
    const Value variance =
        meanOf([](const Expr& v, const Expr& m) { return (asReal(v) - m) * (asReal(v) - m); }, x.value, mean);
    const Value shift = meanOf(
        [&](const Expr& v, const Expr& s) { return ifCentered(s / std::sqrt(count) + abs(asReal(v)) * shareOfSum(y)); },
        x.value, slack);
    const Value moved =
        builder_.map([&](const Expr& s, const Expr& m, const Expr& v) { return (s + m) / sqrt(v + normalize.epsilon); },
                     slack, shift, variance);
    const Value stretch = meanOf([](const Expr& v, const Expr& e) { return asReal(v) * asReal(v) * e * e; }, y, moved);
    const auto total = [&](const Expr& v, const Expr& e, const Expr& s) {
      return select(equal(v, v), unboundedIfNaN(e + abs(asReal(v)) * (sqrt(s / count) + shareOfSum(y))), 0);
    };
    return builder_.map(total, y, moved, stretch);
  }

  /// Every bin of a frame has the same terms but for their phases, and so the same slack.
  Value ofFourier(const op::Fourier& fourier, const Uncertains& x, Value y) {
    if (isInteger(y.dtype())) return {};
    const Uncertain window =
        x.size() > 1 ? x[1]
                     : Uncertain{builder_.constant(Tensor::filled({fourier.size}, Scalar::ofReal(DType::F64, 1)))};
    const Shape& shape = x[0].value.shape();
    const int64_t padded = fourier.before + shape[1] + fourier.after;
    const auto withPadding = [&](Value signal) {
      if (!fourier.mirrors) return builder_.pad(signal, {0, fourier.before, 0}, {0, fourier.after, 0}, Scalar());
      const auto source = [&](int64_t i) { return Scalar::ofInteger(DType::I64, fourier.sampleAt(i, shape[1])); };
      return builder_.gather(signal, builder_.constant(Tensor::generate({DType::I64, {padded}}, source)), 1);
    };
    const auto sumOfSquares = [&](const auto& ofSample, const auto& ofWeight) {
      const Value samples = withPadding(builder_.map(ofSample, x[0].value, slackOrZeros(x[0])));
      const Value weights =
          builder_.reshape(builder_.map(ofWeight, window.value, slackOrZeros(window)), {fourier.size, 1, 1, 1});
      return builder_.conv(builder_.reshape(samples, {shape[0], padded, 1, shape[2]}),
                           builder_.broadcast(weights, {fourier.size, 1, shape[2], 1}),
                           {WindowAxis{fourier.size, fourier.step}, {}}, 1, {DType::F64});
    };
    const double share = shareOfSum(y);
    const auto size = [](const Expr& v, const Expr& /*slack*/) { return asReal(v) * asReal(v); };
    const auto error = [&](const Expr& v, const Expr& slack) {
      return size(v, slack) * (share * share) + slack * slack;
    };
    const auto total = [&](const Expr& v, const Expr& ofSamples, const Expr& ofWindow) {
      // A bin that is inverted stands for its mirror image too.
      const Expr slack = sqrt(ofSamples + ofWindow) * (fourier.kind == op::Fourier::Kind::InverseHalf ? 2 : 1);
      return unboundedIfNaN(fourier.kind == op::Fourier::Kind::Power ? slack * (slack + sqrt(asReal(v)) * 2) : slack);
    };
    return builder_.broadcast(builder_.map(total, y, sumOfSquares(error, size), sumOfSquares(size, error)), y.shape());
  }

  /// A feature whose slack reaches over a threshold takes the other way at one of its ends.
  Value ofTrees(const op::Trees& trees, const Uncertain& x, Value y) {
    if (!x.slack) return {};
    const auto end = [&](double side) {
      const auto moved = [&](const Expr& v, const Expr& s) { return cast(y.dtype(), asReal(v) + s * side); };
      return builder_.add(trees, {builder_.map(moved, x.value, x.slack)}).result();
    };
    const auto farther = [](const Expr& low, const Expr& high, const Expr& v) {
      return max(distanceBetween(low, v), distanceBetween(high, v));
    };
    return builder_.map(farther, end(-1), end(1), y);
  }

  double shareOfSum(Value y) const { return std::max(tolerance_, shareOfOneOperation(y.dtype(), tolerance_)); }

  static Expr finiteOrZero(const Expr& x) { return select(abs(x) < Scalar::highest(x.dtype()), x, 0); }
  static Expr unboundedIfNaN(const Expr& x) { return select(equal(x, x), x, Scalar::highest(x.dtype())); }

  GraphBuilder& builder_;
  double tolerance_;
};

}  // namespace

bool anySlack(const Uncertains& x) {
  return std::ranges::any_of(x, [](const Uncertain& operand) { return static_cast<bool>(operand.slack); });
}

Value slackOrZeros(GraphBuilder& builder, const Uncertain& x) {
  return x.slack ? x.slack : builder.broadcast(builder.constant(Scalar::ofReal(DType::F64, 0)), x.value.shape());
}

Value slackOfPrimitive(GraphBuilder& builder, const Op& op, const Uncertains& x, Value y, double tolerance) {
  if (x.empty() || y.type().elements() == 0) return {};
  return SlackRules(builder, tolerance).of(op, x, y);
}

}  // namespace ingot
