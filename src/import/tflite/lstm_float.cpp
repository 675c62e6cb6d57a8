#include "import/tflite/lstm_cell.h"
#include "import/tflite/weights.h"

namespace ingot::tflite {
namespace {

Expr clip(const Expr& x, float limit) { return limit > 0 ? clamp(x, -limit, limit) : x; }

class FloatLstmCell final : public LstmCell {
 public:
  using LstmCell::LstmCell;

  Value project(Value x) const override {
    const Value sums = multiplyRows(op.builder, x, stacked(&LstmLayout::inputWeights));
    if (normalizes()) return sums;
    Values biases;
    for (const Gate gate : gates) biases.push_back(perCell(op.realInput(layout.bias(gate))));
    return op.builder.map(std::plus<Expr>(), sums, op.builder.concat(biases, 0));
  }

 private:
  /// The weights of all gates, with a scale for each row if they are all quantised alike.
  Weights stacked(int (LstmLayout::*input)(Gate) const) const {
    Weights all;
    Values parts;
    for (const Gate gate : gates) {
      const Weights part = floatWeights(op, (layout.*input)(gate), 0);
      if (!parts.empty() && (part.zeroPoint != all.zeroPoint || part.value.dtype() != parts[0].dtype()))
        return {.value = stackedReals(input)};
      parts.push_back(part.value);
      all.zeroPoint = part.zeroPoint;
      for (int64_t row = 0; row < cells && !part.scales.empty(); ++row)
        all.scales.push_back(part.scales[row % part.scales.size()]);
    }
    all.value = op.builder.concat(parts, 0);
    return all;
  }

  Value stackedReals(int (LstmLayout::*input)(Gate) const) const {
    Values parts;
    for (const Gate gate : gates) parts.push_back(realWeights(op, (layout.*input)(gate)));
    return op.builder.concat(parts, 0);
  }

  Value recur(GraphBuilder& body, Value projected, Value output) const override {
    if (!layout.diagonalRecurrence) {
      return body.map(std::plus<Expr>(), multiplyRows(body, output, stacked(&LstmLayout::recurrentWeights)), projected);
    }
    Values terms;
    for (const Gate gate : gates)
      terms.push_back(body.map(std::multiplies<Expr>(), output, realWeights(op, layout.recurrentWeights(gate))));
    return body.map(std::plus<Expr>(), body.concat(terms, 1), projected);
  }

  Value addPeephole(GraphBuilder& body, Gate gate, Value sums, Value cell) const override {
    return body.map([](const Expr& sum, const Expr& c, const Expr& weight) { return sum + c * weight; }, sums, cell,
                    perCell(realWeights(op, layout.peephole(gate))));
  }

  Value normalize(GraphBuilder& body, Gate gate, Value sums) const override {
    return body.map([](const Expr& x, const Expr& weight, const Expr& bias) { return x * weight + bias; },
                    body.normalize(sums, 1, 1e-8, true), perCell(op.realInput(layout.normWeights(gate))),
                    perCell(op.realInput(layout.bias(gate))));
  }

  Expr nextCell(const Expr& cell, const std::optional<Expr>& input, const Expr& forget,
                const Expr& update) const override {
    const Expr kept = sigmoid(forget);
    return clip(cell * kept + (input ? sigmoid(*input) : 1 - kept) * activate(update, layout.activation),
                layout.cellClip);
  }

  Value nextOutput(GraphBuilder& body, Value gate, Value cell) const override {
    const Value hidden =
        body.map([&](const Expr& g, const Expr& c) { return sigmoid(g) * activate(c, layout.activation); }, gate, cell);
    if (!projects()) return hidden;
    Value output = multiplyRows(body, hidden, floatWeights(op, layout.projectionWeights(), 0));
    if (op.has(layout.projectionBias()))
      output = body.map(std::plus<Expr>(), output, op.realInput(layout.projectionBias()));
    return body.map([&](const Expr& x) { return clip(x, layout.projectionClip); }, output);
  }
};

}  // namespace

std::unique_ptr<LstmCell> makeFloatLstmCell(const Operation& op, const LstmLayout& layout) {
  return std::make_unique<FloatLstmCell>(op, layout);
}

}  // namespace ingot::tflite
