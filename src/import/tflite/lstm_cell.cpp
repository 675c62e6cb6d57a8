#include "import/tflite/lstm_cell.h"

namespace ingot::tflite {

LstmCell::LstmCell(const Operation& op, const LstmLayout& layout)
    : op(op),
      layout(layout),
      gates{Gate::Forget, Gate::Cell, Gate::Output},
      cells(op.inputOfRank(layout.inputWeights(Gate::Output), 2).shape()[0]) {
  if (op.has(layout.inputWeights(Gate::Input))) gates.insert(gates.begin(), Gate::Input);
  for (const Gate gate : gates) {
    const Value recurrent = op.inputOfRank(layout.recurrentWeights(gate), layout.diagonalRecurrence ? 1 : 2);
    if (op.inputOfRank(layout.inputWeights(gate), 2).shape()[0] != cells || recurrent.shape()[0] != cells) {
      invalid("its gates differ in size");
    }
  }
}

LstmState LstmCell::step(GraphBuilder& body, Value projected, const LstmState& state) const {
  const Value allSums = recur(body, projected, state.output);
  const auto sumsOf = [&](Gate gate, Value cell) {
    const int64_t position = static_cast<int>(gate) - static_cast<int>(gates[0]);
    Value sums = body.sliceAxis(allSums, 1, position * cells, cells);
    if (gate != Gate::Cell && op.has(layout.peephole(gate))) sums = addPeephole(body, gate, sums, cell);
    return normalizes() ? normalize(body, gate, sums) : sums;
  };
  Values operands{state.cell, sumsOf(Gate::Forget, state.cell), sumsOf(Gate::Cell, state.cell)};
  if (gates[0] == Gate::Input) operands.push_back(sumsOf(Gate::Input, state.cell));
  const Value cell = body.mapAll(operands, [&](std::span<const Expr> x) {
    return nextCell(x[0], x.size() > 3 ? std::optional(x[3]) : std::nullopt, x[1], x[2]);
  });
  return {nextOutput(body, sumsOf(Gate::Output, cell), cell), cell};
}

}  // namespace ingot::tflite
