// Layers that keep their state in variable tensors.
#include <array>

#include "import/axes.h"
#include "import/tflite/lstm_cell.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/weights.h"

namespace ingot::tflite {
namespace {

/// How an operator's input is laid out in time.
enum class Sequence : uint8_t { SingleStep, TimeMajor, BatchMajor };

Sequence sequenceOf(bool timeMajor) { return timeMajor ? Sequence::TimeMajor : Sequence::BatchMajor; }

/// Input 0 as [time, batch, features].
Value stepsOf(const Operation& op, Sequence sequence) {
  if (sequence == Sequence::SingleStep)
    return op.builder.reshape(op.input(0), withAxis(op.inputOfRank(0, 2).shape(), 0));
  return op.builder.transpose(op.inputOfRank(0, 3), sequence == Sequence::TimeMajor ? Dims{0, 1, 2} : Dims{1, 0, 2});
}

Value asOutput(GraphBuilder& builder, Value steps, Sequence sequence) {
  if (sequence == Sequence::SingleStep) return builder.reshape(steps, withoutAxis(steps.shape(), 0));
  return sequence == Sequence::TimeMajor ? steps : builder.transpose(steps, {1, 0, 2});
}

/// Gives the next states from a step's projected input; the first state is also the step's output.
using Step = std::function<Values(GraphBuilder& body, Value projected, const Values& states)>;

/// Projects all of x[time, batch, features] at once, then loops over time. Updates `states`, and gives the outputs.
Value runSteps(GraphBuilder& builder, Value x, const std::function<Value(Value)>& project, Values& states,
               const Step& step) {
  const Shape& shape = x.shape();
  const Value rows = project(builder.reshape(x, {shape[0] * shape[1], shape[2]}));
  if (shape[0] == 1) {
    states = step(builder, rows, states);
    return insertAxis(builder, states[0], 0);
  }
  const Value projected = builder.reshape(rows, {shape[0], shape[1], rows.shape()[1]});
  states = builder.loop(shape[0], false, states, [&](GraphBuilder& body, Value time, const Values& carried) {
    Values next = step(body, body.gather(projected, time, 0), carried);
    next.push_back(next[0]);
    return next;
  });
  const Value outputs = states.back();
  states.pop_back();
  return outputs;
}

Value runLstm(const Operation& op, const LstmLayout& layout, Value x) {
  const auto cell = (isFloat(x.dtype()) ? makeFloatLstmCell : makeIntegerLstmCell)(op, layout);
  const Shape& recurrent = op.input(layout.recurrentWeights(Gate::Output)).shape();
  Values states{op.state(layout.outputState, {x.shape()[1], recurrent.back()}),
                op.state(layout.outputState + 1, {x.shape()[1], recurrent.front()})};
  const Value outputs = runSteps(
      op.builder, x, [&](Value rows) { return cell->project(rows); }, states,
      [&](GraphBuilder& body, Value projected, const Values& carried) {
        const LstmState next = cell->step(body, projected, {carried[0], carried[1]});
        return Values{next.output, next.cell};
      });
  op.updateState(layout.outputState, states[0]);
  op.updateState(layout.outputState + 1, states[1]);
  return outputs;
}

template <typename Options>
LstmLayout layoutOf(const Options& options) {
  return {options.activation(), options.cellClip(), options.projectionClip()};
}

Results lstm(Operation& op) {
  const auto& options = op.options<schema::LSTMOptions>();
  if (options.kernelType() != 0) unsupported("the basic kernel is not supported");
  return asOutput(op.builder, runLstm(op, layoutOf(options), stepsOf(op, Sequence::SingleStep)), Sequence::SingleStep);
}

Results sequenceLstm(Operation& op) {
  const auto& options = op.options<schema::UnidirectionalSequenceLSTMOptions>();
  LstmLayout layout = layoutOf(options);
  layout.diagonalRecurrence = options.diagonalRecurrence();
  const Sequence sequence = sequenceOf(options.timeMajor());
  return asOutput(op.builder, runLstm(op, layout, stepsOf(op, sequence)), sequence);
}

Results bidirectionalLstm(Operation& op) {
  GraphBuilder& builder = op.builder;
  const auto& options = op.options<schema::BidirectionalSequenceLSTMOptions>();
  constexpr int auxiliaryInput = 39;
  if (op.has(auxiliaryInput)) unsupported("an auxiliary input is not supported");
  const Sequence sequence = sequenceOf(options.timeMajor());
  const Value x = stepsOf(op, sequence);
  const auto reversed = [&](Value steps) { return reverseAxis(builder, steps, 0); };
  const auto run = [&](int firstWeights, int outputState, Value steps) {
    LstmLayout layout = layoutOf(options);
    layout.firstWeights = firstWeights;
    layout.outputState = outputState;
    layout.mayNormalize = false;
    return runLstm(op, layout, steps);
  };
  const Values outputs{asOutput(builder, run(1, 35, x), sequence),
                       asOutput(builder, reversed(run(18, 37, reversed(x))), sequence)};
  return options.mergeOutputs() ? Values{builder.concat(outputs, 2)} : outputs;
}

Value runRnn(const Operation& op, Sequence sequence, Activation activation) {
  op.floatInput(0);
  const Value x = stepsOf(op, sequence);
  const Weights recurrent = floatWeights(op, 2, 0);
  const auto project = [&](Value rows) {
    return op.builder.map(std::plus<Expr>(), multiplyRows(op.builder, rows, floatWeights(op, 1, 0)), op.realInput(3));
  };
  Values states{op.state(4, {x.shape()[1], op.inputOfRank(2, 2).shape()[0]})};
  const Value outputs =
      runSteps(op.builder, x, project, states, [&](GraphBuilder& body, Value projected, const Values& carried) {
        return Values{body.map([&](const Expr& a, const Expr& b) { return activate(a + b, activation); },
                               multiplyRows(body, carried[0], recurrent), projected)};
      });
  op.updateState(4, states[0]);
  return asOutput(op.builder, outputs, sequence);
}

Results rnn(Operation& op) { return runRnn(op, Sequence::SingleStep, op.options<schema::RNNOptions>().activation()); }

Results sequenceRnn(Operation& op) {
  const auto& options = op.options<schema::SequenceRNNOptions>();
  return runRnn(op, sequenceOf(options.timeMajor()), options.activation());
}

/// Appends `features`[batch, filters] to each filter's memory, and gives the memories as [batch, units, rank * length].
Value rememberFeatures(const Operation& op, Value features) {
  GraphBuilder& builder = op.builder;
  const int64_t rank = op.options<schema::SVDFOptions>().rank();
  const int64_t length = op.inputOfRank(2, 2).shape()[1];
  const Shape& shape = features.shape();
  if (rank < 1 || shape[1] % rank != 0) invalid("{} filters do not divide by the rank {}", shape[1], rank);
  const Value older = builder.sliceAxis(op.state(4, withAxis(shape, 2, length)), 2, 1, length - 1);
  const Value memory = builder.concat({older, builder.reshape(features, withAxis(shape, 2))}, 2);
  op.updateState(4, memory);
  return builder.reshape(memory, {shape[0], shape[1] / rank, rank * length});
}

/// The sum of `term` over each unit's memories and weights, as [batch, units].
Value filterOverTime(GraphBuilder& builder, Value memory, Value weights,
                     const std::function<Expr(const Expr&, const Expr&)>& term) {
  const Value terms = builder.map(term, memory, builder.reshape(weights, withoutAxis(memory.shape(), 0)));
  return builder.reshape(builder.reduce(terms, Combiner::Add, {2}), withoutAxis(memory.shape(), 2));
}

/// The reference applies no activation here.
Value svdfInteger(const Operation& op) {
  GraphBuilder& builder = op.builder;
  const Encoding& input = op.encoding(0);
  const Encoding& state = op.encoding(4);
  const Encoding& output = op.outputEncoding();
  const std::array<double, 1> toState{input.scale() * op.encoding(1).scale() / state.scale()};
  const std::array<double, 1> toOutput{state.scale() * op.encoding(2).scale() / output.scale()};
  const IntegerSums products = multiplyRows(builder, op.inputOfRank(0, 2), input, op.input(1));
  const Value memory = rememberFeatures(op, requantize(builder, products, {}, toState, state.range()));
  const Value weights = builder.reshape(op.input(2), withoutAxis(memory.shape(), 0));
  const double largest = largestSumOfProducts(builder, state.largestCentered(), {.stored = weights, .channelAxis = 0});
  const Value sums = filterOverTime(builder, memory, weights, [&](const Expr& x, const Expr& weight) {
    return cast(accumulatorFor(largest), state.centered(x) * cast(DType::I32, weight));
  });
  return requantize(builder, {sums, largest}, op.has(3) ? op.input(3) : Value(), toOutput, output.range());
}

Results svdf(Operation& op) {
  GraphBuilder& builder = op.builder;
  if (!isFloat(op.input(0).dtype())) return svdfInteger(op);
  const Value memory = rememberFeatures(op, multiplyRows(builder, op.inputOfRank(0, 2), floatWeights(op, 1, 0)));
  Value sums = filterOverTime(builder, memory, realWeights(op, 2), std::multiplies<Expr>());
  if (op.has(3)) sums = builder.map(std::plus<Expr>(), sums, op.realInput(3));
  return builder.map([&](const Expr& x) { return activate(x, op.options<schema::SVDFOptions>().activation()); }, sums);
}

}  // namespace

OperatorFamily recurrentOperators() {
  return {
      "Recurrent layers",
      {{"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectionalLstm, "No auxiliary input."},
       {"LSTM", lstm, "As UNIDIRECTIONAL_SEQUENCE_LSTM; not the basic kernel, nor 8-bit gates."},
       {"RNN", rnn, "Float activations only."},
       {"SVDF", svdf},
       {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequenceLstm,
        "Quantised gates use TFLite Micro's table for sigmoid and tanh, so results may differ a little from LiteRT's. "
        "With a projection they keep a range that LiteRT's reference clips."},
       {"UNIDIRECTIONAL_SEQUENCE_RNN", sequenceRnn, "Float activations only."}}};
}

}  // namespace ingot::tflite
