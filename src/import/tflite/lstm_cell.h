#pragma once

#include <memory>
#include <vector>

#include "import/tflite/fused_activation.h"
#include "import/tflite/operation.h"

namespace ingot::tflite {

/// In the order of the operator's inputs.
enum class Gate : uint8_t { Input, Forget, Cell, Output };

/// Which of an operator's inputs make up one LSTM, and its settings.
struct LstmLayout {
  Activation activation = Activation::Tanh;
  float cellClip = 0;  ///< 0 for none.
  float projectionClip = 0;
  bool diagonalRecurrence = false;
  int firstWeights = 1;
  int outputState = 18;  ///< The cell state follows it.
  bool mayNormalize = true;

  int inputWeights(Gate gate) const { return firstWeights + static_cast<int>(gate); }
  int recurrentWeights(Gate gate) const { return inputWeights(gate) + 4; }
  int bias(Gate gate) const { return inputWeights(gate) + 11; }
  int projectionWeights() const { return firstWeights + 15; }
  int projectionBias() const { return firstWeights + 16; }
  /// The cell gate has none.
  int peephole(Gate gate) const { return firstWeights + 8 + std::min(static_cast<int>(gate), 2); }
  int normWeights(Gate gate) const { return 20 + static_cast<int>(gate); }
};

struct LstmState {
  Value output;  ///< [batch, outputs]
  Value cell;    ///< [batch, cells]
};

/// The arithmetic of an LSTM in one number format. The gates lie side by side, so one product serves them all.
class LstmCell {
 public:
  LstmCell(const Operation& op, const LstmLayout& layout);
  virtual ~LstmCell() = default;

  /// What x[rows, inputs] adds to the gates. It does not depend on the state, so all steps are computed at once.
  virtual Value project(Value x) const = 0;
  LstmState step(GraphBuilder& body, Value projected, const LstmState& state) const;

 protected:
  /// Adds the recurrent terms to `projected`.
  virtual Value recur(GraphBuilder& body, Value projected, Value output) const = 0;
  virtual Value addPeephole(GraphBuilder& body, Gate gate, Value sums, Value cell) const = 0;
  virtual Value normalize(GraphBuilder& body, Gate gate, Value sums) const = 0;
  /// The gates are given before their activation. Without an input gate, the forget gate's complement serves.
  virtual Expr nextCell(const Expr& cell, const std::optional<Expr>& input, const Expr& forget,
                        const Expr& update) const = 0;
  virtual Value nextOutput(GraphBuilder& body, Value gate, Value cell) const = 0;

  bool normalizes() const { return layout.mayNormalize && op.has(layout.normWeights(Gate::Forget)); }
  bool projects() const { return op.has(layout.projectionWeights()); }
  /// An input that has one element for each cell.
  Value perCell(Value x) const { return op.builder.reshape(x, {cells}); }

  const Operation& op;
  LstmLayout layout;
  std::vector<Gate> gates;
  int64_t cells;
};

std::unique_ptr<LstmCell> makeFloatLstmCell(const Operation& op, const LstmLayout& layout);
std::unique_ptr<LstmCell> makeIntegerLstmCell(const Operation& op, const LstmLayout& layout);

}  // namespace ingot::tflite
