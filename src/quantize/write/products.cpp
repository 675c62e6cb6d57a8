// Convolutions and matrix products in integers.
#include <cmath>

#include "import/fixed_point/function_table.h"
#include "quantize/write/integer_layers.h"
#include "quantize/write/sum_form.h"

namespace ingot::quantizer {
namespace {

/// Where it can, a layer finishes with ((acc + bias) * multiplier + constant) >> shift in 32 bits, which is two or
/// three instructions on any core. The multipliers then have few digits, but a channel's weights get the step that
/// makes its multiplier exact.
class WeightedProduct {
 public:
  explicit WeightedProduct(const LayerJob& job)
      : job_(job),
        input_(job.operands[0].encoding),
        bits_(job.plan.settings.at(&job.node).weightBits),
        outputs_(job.node.results[0].shape.back()),
        form_(job.node),
        weights_(job.node, input_, job.statistics.momentsOf(job.node), bits_),
        steps_(weights_.steps()),
        target_(job.result),
        limits_(form_.limits) {}

  Value add() && {
    floorSteps();
    aimAtArgument();
    const std::optional<int> shift = chooseShift();
    if (shift && !job_.plan.sharers.contains(&job_.node)) {
      for (int64_t c = 0; c < outputs_; ++c)
        steps_[c] *= std::ceil(std::abs(multiplier(c, *shift))) / std::abs(multiplier(c, *shift));
    }
    roundWeights();

    FormulaWriter writer = job_.writer();
    const Value result = shift ? finishByShift(writer, *shift) : Value();
    if (!result) return finishByFormula(writer);
    if (gateBits_ > 0) return applyHardSwish(result);
    return form_.limits ? result : applyRest(writer, cast(DType::I32, writer.argument(result)), target_.scales);
  }

 private:
  /// What one count of the sum is worth.
  double unit(int64_t c) const { return steps_[c] * form_.factors[c]; }
  double multiplier(int64_t c, int shift) const { return std::ldexp(unit(c) / target_.scales[c], shift); }
  double realBias(int64_t c) const { return form_.biases[c] + weights_.offsetTerms()[c] * form_.factors[c]; }

  /// With the offsets of the result and of the residuals.
  double wholeBias(int64_t c) const {
    double bias = realBias(c) - target_.offsets[c];
    for (const size_t residual : form_.residuals) bias += job_.operands[residual].encoding.offsets[c];
    return bias;
  }

  /// Where a channel's weights are next to nothing, its bias must still fit, and not widen the bounds of all sums.
  void floorSteps() {
    const double largest = std::max(std::ranges::max(steps_), 1e-30);
    const double mostBias = std::ldexp(static_cast<double>(input_.reach()), 11);
    for (int64_t c = 0; c < outputs_; ++c)
      steps_[c] = std::max({steps_[c], std::abs(realBias(c) / form_.factors[c]) / mostBias, largest * 0x1p-20});
  }

  /// Bytes of one scale come straight from a table of the whole function.
  bool splitsRelu() const {
    const bool isPlainByte = job_.result.dtype == DType::I8 && job_.result.asQuantization();
    return job_.result.isInteger() && !isPlainByte && form_.isSmoothRelu();
  }

  /// To `counts` that are each worth `units`.
  Value applyRest(FormulaWriter& writer, const Expr& counts, const PerChannel& units) const {
    const Expr x = cast(DType::F32, counts) * writer.channels(units);
    if (!splitsRelu()) return job_.finish(writer, x, form_.rest);
    const auto sizes = PerChannel::generate(outputs_, [&](int64_t c) { return std::abs(units[c]); });
    const Expr dip =
        substitute(form_.rest, std::array{cast(DType::F32, min(min(counts, -counts), 0)) * writer.channels(sizes)});
    return job_.finish(writer, max(x, 0) + dip, Expr::argument(0, DType::F32));
  }

  /// A function such as hard-swish then works on a short integer, and needs no long multiplications.
  void aimAtArgument() {
    const Encoding& result = job_.result;
    if (form_.limits || !(form_.isArithmeticOfSum() || splitsRelu()) || !result.isInteger() ||
        result.dtype == DType::I32)
      return;
    ValueRange stored;
    for (int64_t c = 0; c < outputs_; ++c) {
      for (const int64_t end : {result.lowest(), result.highest()})
        stored = stored.joined(
            ValueRange::of(Scalar::ofReal(DType::F64, (end - result.zero) * result.scales[c] + result.offsets[c])));
    }
    const double finest = std::ranges::min(result.scales.values);
    const double far = stored.magnitude() * 0x1p10;
    const ValueRange varying =
        fixed_point::UnaryFunction{form_.rest, DType::F32, stored}.varyingPart({-far, far}, finest / 16);
    if (varying.isPoint() || varying.magnitude() > stored.magnitude() * 16) return;
    // Limits that are powers of 2 take one instruction.
    const auto aimAt = [&](double step) {
      const double reach = std::exp2(std::ceil(std::log2(varying.magnitude() / step)));
      target_ = {DType::I16, 0, {{step}}};
      limits_ = {-reach * step, (reach - 1) * step};
    };
    if (form_.isHardSwish()) {
      const int bits =
          std::min({std::max(std::ilogb(24 / finest), 9), std::ilogb(6 * 0x1p15 / varying.magnitude()), 13});
      if (bits >= 9) {
        gateBits_ = bits;
        return aimAt(std::ldexp(6, -bits));
      }
    }
    const double step = std::max(std::exp2(std::ceil(std::log2(varying.magnitude() / INT16_MAX))),
                                 std::exp2(std::floor(std::log2(finest / 4))));
    if (step <= (result.dtype == DType::I8 ? 1 : 4) * finest) aimAt(step);
  }

  /// The gate goes from 0 to 1 as x goes from -3 to 3, which is 2^gateBits of its steps.
  Value applyHardSwish(Value sums) const {
    const int64_t open = (int64_t{1} << gateBits_) - 1;
    const int places = std::max(std::ilogb(-limits_->low / target_.scales[0] + 0.5) + gateBits_ - 15, 1);
    const Value gated = job_.builder.map(
        [&](const Expr& sum) {
          const Expr x = cast(DType::I32, sum);
          return cast(DType::I16, (x * clamp(x + (open + 1) / 2, 0, open) + (1 << (places - 1))) >> places);
        },
        sums);
    return recode(job_.builder, {gated, {DType::I16, 0, {{std::ldexp(target_.scales[0] / open, places)}}}},
                  job_.result);
  }

  /// In the target's steps.
  double reachOfResiduals(int64_t c) const {
    double reach = 0;
    for (const size_t residual : form_.residuals) {
      const Encoding& encoding = job_.operands[residual].encoding;
      reach += static_cast<double>(encoding.reach()) * encoding.scales[c] / target_.scales[c];
    }
    return reach;
  }

  std::optional<int> chooseShift() const {
    const auto isWord = [&](size_t residual) { return job_.operands[residual].encoding.dtype == DType::I32; };
    if (!limits_ || !target_.isInteger() || std::ranges::any_of(form_.residuals, isWord)) return std::nullopt;
    const std::vector<double> magnitudes = weights_.magnitudes();
    const auto reach = static_cast<double>(input_.reach());
    double largest = 0;
    for (int64_t c = 0; c < outputs_; ++c) {
      const double sum = (magnitudes[c] * 1.05 + steps_[c] * weights_.depth() / 4) * reach * std::abs(form_.factors[c]);
      largest = std::max(largest, (sum + std::abs(wholeBias(c))) / target_.scales[c] + reachOfResiduals(c));
    }
    const int shift = std::min(30 - std::ilogb(largest + 2 * target_.reach()), 24);
    constexpr int leastShift = 10;
    if (shift < leastShift) return std::nullopt;

    // A multiplier needs enough digits, unless the weights' errors vanish beside the result's rounding anyway.
    const bool isShared = job_.plan.sharers.contains(&job_.node);
    for (int64_t c = 0; c < outputs_; ++c) {
      const double counts =
          isShared ? magnitudes[c] / steps_[c] / std::sqrt(weights_.depth()) : std::sqrt(weights_.depth() / 12.0);
      const bool vanishes = std::ldexp(counts * reach / 4, -shift) < 0.1;
      if (std::abs(multiplier(c, shift)) < (isShared ? 512 : 24) && !vanishes) return std::nullopt;
    }
    return shift;
  }

  void roundWeights() {
    const auto [entry, isNew] =
        job_.filters.try_emplace({job_.node.operands[1].node, bits_, input_.scales.values, steps_});
    if (isNew) entry->second = weights_.round(steps_);
    rounded_ = &entry->second;
    reaches_.assign(outputs_, 0);
    for (size_t i = 0; i < rounded_->values.size(); ++i) reaches_[i % outputs_] += std::abs(rounded_->values[i]);
    for (double& reach : reaches_) reach *= static_cast<double>(input_.reach());
  }

  /// In counts of the sum.
  PerChannel countsOf(const std::function<double(int64_t)>& bias) const {
    return PerChannel::generate(outputs_, [&](int64_t c) {
      return std::rint((bias(c) + rounded_->meanErrors[c] * form_.factors[c]) / unit(c));
    });
  }

  Expr biasedSum(FormulaWriter& writer, const PerChannel& biases, DType accumulator) const {
    const Product product{accumulator, input_.zero, 0, passes::productOf(job_.node).sparseFilter};
    const Tensor filter = Tensor::ofIntegers({DType::I8, job_.node.operands[1].shape()}, rounded_->values);
    const Expr sum = writer.argument(addSums(job_, job_.operands[0].value, job_.builder.constant(filter), product));
    return sum + writer.channels(biases, accumulator);
  }

  /// Null if something could overflow after all.
  Value finishByShift(FormulaWriter& writer, int shift) const {
    const Encoding& result = target_;
    const PerChannel biases = countsOf([&](int64_t c) { return wholeBias(c); });
    const auto multipliers = PerChannel::generate(outputs_, [&](int64_t c) { return std::rint(multiplier(c, shift)); });
    for (int64_t c = 0; c < outputs_; ++c) {
      const double sum = (reaches_[c] + std::abs(biases[c])) * std::max(std::abs(multipliers[c]), 1.0);
      if (sum + std::ldexp(reachOfResiduals(c) + 2 * result.reach(), shift) >= INT32_MAX) return {};
    }

    Expr total = biasedSum(writer, biases, DType::I32) * writer.channels(multipliers, DType::I32);
    const int64_t constant = result.zero * (int64_t{1} << shift) + (int64_t{1} << (shift - 1));
    total = total + constant;
    for (const size_t residual : form_.residuals) {
      const Encoded& term = job_.operands[residual];
      const auto factors = PerChannel::generate(outputs_, [&](int64_t c) {
        return std::rint(std::ldexp(term.encoding.scales[c] / result.scales[c], shift));
      });
      total = total + (cast(DType::I32, writer.argument(term.value)) - term.encoding.zero) *
                          writer.channels(factors, DType::I32);
    }
    const auto limit = [&](double real) {
      const auto stored = [&](int64_t c) {
        return std::clamp<double>(std::rint(result.stepsOf(real, c)), result.lowest(), result.highest());
      };
      return writer.channels(PerChannel::generate(outputs_, stored), DType::I32);
    };
    const Expr low = limit(limits_->low);
    return writer.addMap(cast(result.dtype, clamp(total >> shift, low, limit(limits_->high))));
  }

  Value finishByFormula(FormulaWriter& writer) const {
    const PerChannel biases = countsOf([&](int64_t c) { return realBias(c); });
    double largest = 0;
    for (int64_t c = 0; c < outputs_; ++c) largest = std::max(largest, reaches_[c] + std::abs(biases[c]));
    const Expr counts = biasedSum(writer, biases, accumulatorFor(largest));
    return applyRest(writer, counts, PerChannel::generate(outputs_, [&](int64_t c) { return unit(c); }));
  }

  const LayerJob& job_;
  const Encoding& input_;
  int bits_;
  int64_t outputs_;
  SumForm form_;
  ScaledWeights weights_;
  std::vector<double> steps_;
  /// What the shift gives: the result, or else the argument of the rest of the formula.
  Encoding target_;
  std::optional<ValueRange> limits_;
  /// 0 unless `applyHardSwish` is to finish.
  int gateBits_ = 0;
  const ScaledWeights::Rounded* rounded_ = nullptr;
  /// Bounds on each channel's sum.
  std::vector<double> reaches_;
};

/// One factor of a product of two tensors, and what its counts are worth.
struct Factor {
  Value value;
  Encoding encoding;
  Expr scale;
};

/// A constant gets a scale for each of its lines that a sum runs along, or in a convolution, one for all.
Factor factorOf(const LayerJob& job, FormulaWriter& writer, size_t operand) {
  const auto& [value, encoding] = job.operands[operand];
  if (!value.constant()) return {value, encoding, writer.channels(encoding.scales)};
  const std::vector<double> values = operand == 1 ? realWeightsOf(job.node) : value.constant()->reals();
  Shape lines = value.shape();
  const int summed = value.rank() - 1 - static_cast<int>(operand);
  const int64_t extent = job.node.as<op::Conv>() ? std::ssize(values) : lines[summed];
  lines[summed] = 1;
  if (job.node.as<op::Conv>()) std::ranges::fill(lines, 1);
  const int64_t inner = lines.back();
  const auto lineOf = [&](int64_t i) { return i / (extent * inner) * inner + i % inner; };

  std::vector<double> scales(elementCount(lines), 1e-30);
  for (size_t i = 0; i < values.size(); ++i)
    scales[lineOf(i)] = std::max(scales[lineOf(i)], std::abs(values[i]) / INT8_MAX);
  std::vector<int64_t> stored(values.size());
  for (size_t i = 0; i < values.size(); ++i) stored[i] = std::llrint(values[i] / scales[lineOf(i)]);
  return {job.builder.constant(Tensor::ofIntegers({DType::I8, value.shape()}, stored)),
          {DType::I8},
          writer.constant(Tensor::ofReals({DType::F32, lines}, scales))};
}

}  // namespace

Value addSums(const LayerJob& job, Value input, Value filter, const Product& product) {
  const auto* conv = job.node.as<op::Conv>();
  return conv ? job.builder.conv(input, filter, conv->window, conv->groups, product)
              : job.builder.matmul(input, filter, product);
}

Value addProductWithWeights(const LayerJob& job) { return WeightedProduct(job).add(); }

Value addProductOfTensors(const LayerJob& job) {
  FormulaWriter writer = job.writer();
  const Factor input = factorOf(job, writer, 0);
  const Factor filter = factorOf(job, writer, 1);
  const Shape& shape = filter.value.shape();
  const int64_t depth = job.node.as<op::Conv>() ? elementCount(shape) / shape.back() : input.value.shape().back();
  const auto largest = static_cast<double>(depth * input.encoding.reach() * filter.encoding.reach());
  const Product product{accumulatorFor(largest), input.encoding.zero, filter.encoding.zero};
  const Expr sum = cast(DType::F32, writer.argument(addSums(job, input.value, filter.value, product)));
  return job.finish(writer, sum * input.scale * filter.scale);
}

}  // namespace ingot::quantizer
