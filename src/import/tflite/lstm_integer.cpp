// The LSTM with 8- or 16-bit activations, int16 gates and an int16 cell. Its arithmetic is that of TFLite's reference,
// except that sigmoid and tanh come from the interpolated table, as in TFLite Micro: the reference's own series cost
// several times as much.
#include <algorithm>
#include <cmath>

#include "import/tflite/fixed_point.h"
#include "import/tflite/lstm_cell.h"
#include "import/tflite/tables.h"
#include "import/tflite/weights.h"

namespace ingot::tflite {
namespace {

constexpr int gateExponent = -12;

Expr wide(const Expr& x) { return cast(DType::I32, x); }
Expr toInt16(const Expr& x) { return saturate(x, fullRange(DType::I16, 0)); }
Expr gateSigmoid(const Expr& x) { return sigmoidInt16(wide(x) * 3, 3 << 15); }

/// For an int16 `x` of scale 2^exponent.
Expr tanhAt(const Expr& x, int exponent) {
  const int shift = exponent - gateExponent;
  if (shift >= 0) return tanhInt16(wide(x) * (3 << shift), int64_t{3} << (15 + shift));
  return tanhInt16((wide(x) * 3 + (1 << (-shift - 1))) >> -shift, 3 << 15);
}

/// x / 2^amount with ties away from zero, for a product of two int16 values, which leaves room to add the half.
Expr scaleDown(const Expr& x, int amount) { return (x + (x >> 31) + (1 << (amount - 1))) >> amount; }

class IntegerLstmCell final : public LstmCell {
 public:
  IntegerLstmCell(const Operation& op, const LstmLayout& layout)
      : LstmCell(op, layout), output_(op.encoding(layout.outputState)), cell_(op.encoding(layout.outputState + 1)) {
    if (op.intermediateCount() > 5 || layout.diagonalRecurrence)
      unsupported("8-bit gates and diagonal weights are not supported");
    const std::optional<int> exponent = cell_.dtype == DType::I16 ? cell_.exponent() : std::nullopt;
    if (!exponent || *exponent < -28 || *exponent > -1)
      invalid("its cell state must be int16 with a power of two as scale");
    cellExponent_ = *exponent;
  }

  Value project(Value x) const override {
    Values biases;
    for (const Gate gate : gates) biases.push_back(perCell(op.input(layout.bias(gate))));
    const Value bias = normalizes() ? Value() : op.builder.concat(biases, 0);
    return gateTerms(op.builder, x, op.encoding(0), &LstmLayout::inputWeights, bias, DType::I16);
  }

 private:
  float gateScale(Gate gate) const {
    return normalizes() ? op.intermediateEncoding(static_cast<int>(gate)).scale() : std::ldexp(1.0F, gateExponent);
  }

  /// What the output gate lets through, before any projection.
  const Encoding& hidden() const {
    return op.intermediateCount() == 5 && output_.dtype == DType::I8 ? op.intermediateEncoding(4) : output_;
  }

  Value gateTerms(GraphBuilder& builder, Value x, const Encoding& input, int (LstmLayout::*weights)(Gate) const,
                  Value bias, DType dtype) const {
    Values parts;
    std::vector<double> scales;
    for (const Gate gate : gates) {
      const Weights part = quantizedWeights(op, (layout.*weights)(gate), 0);
      parts.push_back(part.value);
      for (int64_t row = 0; row < cells; ++row)
        scales.push_back(part.scales[row % part.scales.size()] * input.scale() / gateScale(gate));
    }
    const IntegerSums sums = multiplyRows(builder, x, input, op.builder.concat(parts, 0));
    return requantize(builder, sums, bias, scales, fullRange(dtype, 0));
  }

  Value recur(GraphBuilder& body, Value projected, Value output) const override {
    const Value terms = gateTerms(body, output, output_, &LstmLayout::recurrentWeights, {}, DType::I32);
    return body.map([](const Expr& term, const Expr& rest) { return toInt16(term + wide(rest)); }, terms, projected);
  }

  Value addPeephole(GraphBuilder& body, Gate gate, Value sums, Value cell) const override {
    const int input = layout.peephole(gate);
    const FixedPointScale scale = toFixedPoint(std::ldexp(op.encoding(input).scale(), cellExponent_) / gateScale(gate));
    return body.map([&](const Expr& sum, const Expr& c,
                        const Expr& weight) { return toInt16(wide(sum) + rescale(wide(c) * wide(weight), scale)); },
                    sums, cell, perCell(op.input(input)));
  }

  /// The mean and the normalised values have 10 fraction bits.
  Value normalize(GraphBuilder& body, Gate gate, Value sums) const override {
    const float weightScale = op.encoding(layout.normWeights(gate)).scale();
    const Value squares = body.map([](const Expr& x) { return wide(x) * wide(x); }, sums);
    const Value means = body.map([&](const Expr& total) { return wide(total * 1024 / cells); },
                                 body.reduce(sums, Combiner::Add, {1}, DType::I64));
    const Value variances = body.map(
        [&](const Expr& total, const Expr& mean) {
          const Expr variance = wide(
              (total * ((1 << 20) / std::max<int64_t>(cells, 1)) - cast(DType::I64, mean) * cast(DType::I64, mean)) /
              (1 << 20));
          return select(variance < 1, std::clamp(std::trunc(10000 * weightScale), 1.0F, 1e9F), variance);
        },
        body.reduce(squares, Combiner::Add, {1}, DType::I64), means);
    const Value multipliers =
        body.map([](const Expr& variance) { return inverseSquareRoot(variance).multiplier; }, variances);
    return body.map(
        [&](const Expr& x, const Expr& mean, const Expr& variance, const Expr& multiplier, const Expr& weight,
            const Expr& bias) {
          const Expr standard = rescaleTwice(wide(x) * 1024 - mean, multiplier, inverseSquareRoot(variance).shift);
          const Expr scaled = roundingShiftRight(standard * wide(weight) + wide(bias), 10);
          return toInt16(rescale(scaled, toFixedPoint(std::ldexp(weightScale, -gateExponent))));
        },
        sums, means, variances, multipliers, perCell(op.input(layout.normWeights(gate))),
        perCell(op.input(layout.bias(gate))));
  }

  Expr nextCell(const Expr& cell, const std::optional<Expr>& input, const Expr& forget,
                const Expr& update) const override {
    const Expr kept = gateSigmoid(forget);
    const Expr admitted = input ? gateSigmoid(*input) : INT16_MAX - kept;
    const Expr next =
        scaleDown(kept * wide(cell), 15) + scaleDown(admitted * tanhAt(update, gateExponent), 30 + cellExponent_);
    const auto limit = static_cast<int>(std::min(layout.cellClip > 0 ? layout.cellClip / cell_.scale() : 0, 32767.0F));
    return limit > 0 ? cast(DType::I16, clamp(next, -limit, limit)) : toInt16(next);
  }

  Value nextOutput(GraphBuilder& body, Value gate, Value cell) const override {
    const FixedPointScale scale = toFixedPoint(std::ldexp(1.0F, -30) / hidden().scale());
    const QuantizedRange range = fullRange(output_.dtype, hidden().zeroPoint());
    const Value passed = body.map(
        [&](const Expr& g, const Expr& c) {
          return saturate(rescale(gateSigmoid(g) * tanhAt(c, cellExponent_), scale), range);
        },
        gate, cell);
    return projects() ? projectOutput(body, passed) : passed;
  }

  Value projectOutput(GraphBuilder& body, Value passed) const {
    const Weights weights = quantizedWeights(op, layout.projectionWeights(), 0);
    std::vector<double> scales;
    for (const float scale : weights.scales) scales.push_back(scale * hidden().scale() / output_.scale());
    QuantizedRange range = output_.range();
    const float clip = layout.projectionClip > 0 ? layout.projectionClip / op.outputEncoding().scale() : 0;
    if (const auto limit = static_cast<int64_t>(std::min(clip, static_cast<float>(range.high))); limit > 0) {
      range.low = -limit;
      range.high = limit;
    }
    const Value bias = op.has(layout.projectionBias()) ? op.input(layout.projectionBias()) : Value();
    return requantize(body, multiplyRows(body, passed, hidden(), weights.value), bias, scales, range);
  }

  const Encoding& output_;
  const Encoding& cell_;
  int cellExponent_ = 0;
};

}  // namespace

std::unique_ptr<LstmCell> makeIntegerLstmCell(const Operation& op, const LstmLayout& layout) {
  return std::make_unique<IntegerLstmCell>(op, layout);
}

}  // namespace ingot::tflite
