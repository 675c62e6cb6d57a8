// The inputs of all time steps are projected by one matrix product, and a loop does the rest.
#include <algorithm>

#include "import/axes.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/activation.h"
#include "import/onnx/contraction.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace {

enum LayerInput : uint8_t { X, Weights, RecurrentWeights, Bias, Lengths, InitialHidden, InitialCell, Peepholes };

/// Such a layer has its matrices transposed, and a scale and a zero point for each after the other inputs.
bool hasQuantizedWeights(const Call& call) { return call.type() == "DynamicQuantizeLSTM"; }

/// One direction of a layer.
struct Direction {
  const Call& call;
  int index;
  int directions;
  int64_t hidden;
  std::vector<Activation> activations;

  /// This direction's part of an input, whose shape it checks.
  Value parameter(LayerInput input, const Shape& shape) const {
    GraphBuilder& builder = call.builder();
    Value all = widen(builder, call.input(input));
    const bool isState = input == InitialHidden || input == InitialCell;
    if (isState && call.flag("layout") && all.rank() == 3) all = moveAxis(builder, all, 1, 0);
    if (all.rank() == 0 || all.shape()[0] != directions || partFrom(all.shape(), 1) != shape) {
      invalid("input {} is {}, but must be {} for each of {} directions", int{input},
              toString(call.input(input).type()), toString(shape), directions);
    }
    return builder.reshape(builder.sliceAxis(all, 0, index, 1), shape);
  }

  /// This direction's weights or recurrent weights, as [depth, width].
  Operand matrix(LayerInput input, int64_t depth, int64_t width) const {
    GraphBuilder& builder = call.builder();
    if (!hasQuantizedWeights(call)) return builder.transpose(parameter(input, {width, depth}), {1, 0});
    const auto own = [&](int port) { return builder.sliceAxis(call.inputOfMinimumRank(port, 1), 0, index, 1); };
    const int scale = Peepholes + (input == Weights ? 1 : 3);
    return dequantizeAlong(builder, {parameter(input, {depth, width}), own(scale), own(scale + 1)}, 1);
  }

  /// `count` gates' parts of the last axis.
  Value gates(GraphBuilder& builder, Value x, int first, int count = 1) const {
    return builder.sliceAxis(x, x.rank() - 1, first * hidden, count * hidden);
  }

  Expr activate(int which, const Expr& x) const {
    return activations[which](call.has("clip") ? clamp(x, -call.real("clip"), call.real("clip")) : x);
  }
};

/// Gives the next states, the hidden one first, from this step's projected input and the last states.
using Step = std::function<Values(GraphBuilder&, Value projected, const Values& states)>;

struct Cell {
  Value bias;  ///< For the input's projection.
  Step step;
};

struct CellKind {
  int gates;
  int states;
  std::vector<std::string_view> activations;
  /// `recurrence` is [hidden, gates * hidden].
  Cell (*make)(const Direction&, const Operand& recurrence, Value inputBias, Value recurrentBias);
};

/// Quantised weights meet an input that is quantised on the spot.
Value weigh(GraphBuilder& builder, Value x, const Operand& weights) {
  const Operand input = weights.dequantized ? dequantize(builder, quantizeDynamically(builder, x)) : x;
  const auto apply = [&](Value a, Value b, const Product& product) { return builder.matmul(a, b, product); };
  return contract(builder, input, weights, {apply, 1}).value;
}

Value add(GraphBuilder& builder, Value a, Value b) { return builder.map(std::plus(), a, b); }

Cell plainCell(const Direction& layer, const Operand& recurrence, Value inputBias, Value recurrentBias) {
  return {add(layer.call.builder(), inputBias, recurrentBias),
          [=, &layer](GraphBuilder& builder, Value projected, const Values& states) -> Values {
            const Value sum = add(builder, weigh(builder, states[0], recurrence), projected);
            return {builder.map([&](Expr x) { return layer.activate(0, x); }, sum)};
          }};
}

/// The gates are update, reset and candidate.
Cell gruCell(const Direction& layer, const Operand& recurrence, Value inputBias, Value recurrentBias) {
  GraphBuilder& outer = layer.call.builder();
  const bool linearFirst = layer.call.isNonZero("linear_before_reset");
  const Value gateWeights = layer.gates(outer, recurrence.value, 0, 2);
  const Value candidateWeights = layer.gates(outer, recurrence.value, 2);
  const auto step = [=, &layer](GraphBuilder& builder, Value projected, const Values& states) -> Values {
    const Value state = states[0];
    const Value recurrent = linearFirst ? add(builder, weigh(builder, state, recurrence), recurrentBias)
                                        : weigh(builder, state, gateWeights);
    const auto gate = [&](int index) {
      return builder.map([&](Expr a, Expr b) { return layer.activate(0, a + b); },
                         layer.gates(builder, projected, index), layer.gates(builder, recurrent, index));
    };
    const Value reset =
        builder.map(std::multiplies(), gate(1), linearFirst ? layer.gates(builder, recurrent, 2) : state);
    const auto blend = [&](Expr update, Expr a, Expr b, Expr last) {
      return (1 - update) * layer.activate(1, a + b) + update * last;
    };
    return {builder.map(blend, gate(0), layer.gates(builder, projected, 2),
                        linearFirst ? reset : weigh(builder, reset, candidateWeights), state)};
  };
  return {linearFirst ? inputBias : add(outer, inputBias, recurrentBias), step};
}

/// The gates are input, output, forget and candidate.
Cell lstmCell(const Direction& layer, const Operand& recurrence, Value inputBias, Value recurrentBias) {
  const Value peepholes = layer.call.hasInput(Peepholes) ? layer.parameter(Peepholes, {3 * layer.hidden}) : Value();
  const auto step = [=, &layer](GraphBuilder& builder, Value projected, const Values& states) -> Values {
    const Value sums = add(builder, weigh(builder, states[0], recurrence), projected);
    const auto gate = [&](int index, Value cell) {
      Value sum = layer.gates(builder, sums, index);
      if (peepholes)
        sum = add(builder, sum, builder.map(std::multiplies(), layer.gates(builder, peepholes, index), cell));
      return builder.map([&](Expr x) { return layer.activate(0, x); }, sum);
    };
    const auto update = [&](Expr input, Expr forget, Expr candidate, Expr last) {
      return (layer.call.flag("input_forget") ? 1 - input : forget) * last + input * layer.activate(1, candidate);
    };
    const Value cell =
        builder.map(update, gate(0, states[1]), gate(2, states[1]), layer.gates(builder, sums, 3), states[1]);
    return {builder.map([&](Expr output, Expr c) { return output * layer.activations[2](c); }, gate(1, cell), cell),
            cell};
  };
  return {add(layer.call.builder(), inputBias, recurrentBias), step};
}

/// Those of all the directions. Each takes the parameters that it has from the fronts of two lists.
std::vector<Activation> activationsOf(const Call& call, const CellKind& kind, int directions) {
  std::vector<std::string_view> names = call.texts("activations");
  const size_t count = directions * kind.activations.size();
  if (!names.empty() && names.size() < count) invalid("it names {} activations, but needs {}", names.size(), count);
  while (names.size() < count) names.insert(names.end(), kind.activations.begin(), kind.activations.end());

  const std::vector<double> alphas = call.reals("activation_alpha");
  const std::vector<double> betas = call.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string_view name : names) {
    Activation& activation = activations.emplace_back(activationNamed(name));
    if (activation.alpha && alpha != alphas.end()) activation.alpha = *alpha++;
    if (activation.beta && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

/// [batch, 1], or null if every sequence is whole.
Value sequenceLengths(const Call& call, int64_t steps) {
  if (!call.hasInput(Lengths)) return {};
  GraphBuilder& builder = call.builder();
  const Value lengths = builder.cast(call.input(Lengths), DType::I32);
  return knownUniform(builder, lengths) == Scalar::ofInteger(DType::I32, steps) ? Value()
                                                                                : alongAxis(builder, lengths, 0, 2);
}

/// Gives the last states, then the hidden states of all steps. `projected` is [steps, batch, gates * hidden].
Values runSteps(const Call& call, const Step& step, Value projected, const Values& initial, bool backwards) {
  GraphBuilder& builder = call.builder();
  const int64_t steps = projected.shape()[0];
  const Value lengths = sequenceLengths(call, steps);
  if (steps == 1 && !lengths) {
    Values results = step(builder, mergeAxes(builder, projected, 0, 2), initial);
    results.push_back(insertAxis(builder, results[0], 0));
    return results;
  }

  const LengthBuilder varying(builder);
  const Quantity trips = varying.extentOf(projected, 0);
  const Value rows = varying.stored(projected, 0);
  const Value end = varying.valueOf(trips);
  Values results = varying.loop(trips, initial, [&](GraphBuilder& body, Value trip, const Values& states) {
    const auto fromEnd = [&](Expr t, Expr n) { return trips.isFixed() ? steps - 1 - t : n - 1 - t; };
    const Value time = backwards ? body.map(fromEnd, trip, end) : trip;
    Values next = step(body, body.gather(rows, time, 0), states);
    next.push_back(Value(next[0]));
    if (!lengths) return next;
    // Beyond its length, a sequence keeps its states and outputs zeros.
    const Value running = body.map(std::less(), time, lengths);
    const Value zero = body.constant(Scalar::ofInteger(projected.dtype(), 0));
    for (size_t i = 0; i < next.size(); ++i) {
      next[i] = body.map(ingot::select, running, next[i], i < states.size() ? states[i] : zero);
    }
    return next;
  });
  if (backwards) results.back() = reverseAxis(builder, results.back(), 0);
  return results;
}

/// Gives the operator's outputs without their axis of directions. `x` is [steps, batch, features].
Values runDirection(const Direction& layer, const CellKind& kind, Value x, bool backwards) {
  const Call& call = layer.call;
  GraphBuilder& builder = call.builder();
  const auto orZeros = [&](LayerInput input, const Shape& shape) {
    return call.hasInput(input) ? layer.parameter(input, shape)
                                : filled(builder, shape, Scalar::ofInteger(x.dtype(), 0));
  };
  const int64_t width = kind.gates * layer.hidden;
  const Operand weights = layer.matrix(Weights, x.shape()[2], width);
  const Operand recurrence = layer.matrix(RecurrentWeights, layer.hidden, width);
  const Value biases = orZeros(Bias, {2 * width});
  const Cell cell =
      kind.make(layer, recurrence, builder.sliceAxis(biases, 0, 0, width), builder.sliceAxis(biases, 0, width, width));

  const Value rows = add(builder, weigh(builder, mergeAxes(builder, x, 0, 2), weights), cell.bias);
  Values initial = {orZeros(InitialHidden, {x.shape()[1], layer.hidden})};
  if (kind.states == 2) initial.push_back(orZeros(InitialCell, {x.shape()[1], layer.hidden}));
  const LengthBuilder varying(builder);
  for (Value& state : initial) {
    const Quantity batch = varying.extentOf(x, 1);
    if (varying.varies(state, 0) && varying.extentOf(state, 0) != batch)
      state = varying.failUnless(varying.areEqual(varying.extentOf(state, 0), batch), state);
    state = varying.withExtent(state, 0, batch);
  }
  Values results = runSteps(call, cell.step, builder.reshape(rows, replaced(x.shape(), 2, width)), initial, backwards);
  std::rotate(results.begin(), results.end() - 1, results.end());
  return results;
}

Values recurrentLayer(const Call& call, const CellKind& kind) {
  GraphBuilder& builder = call.builder();
  const bool batchFirst = call.flag("layout");
  const Value x = moveAxis(builder, widen(builder, call.inputOfRank(X, 3)), batchFirst ? 1 : 0, 0);
  const std::string_view direction = call.choice("direction", {"forward", "reverse", "bidirectional"});
  const int directions = direction == "bidirectional" ? 2 : 1;
  const int64_t hidden =
      call.count("hidden_size", call.inputOfRank(RecurrentWeights, 3).shape()[hasQuantizedWeights(call) ? 1 : 2]);
  if (!(call.real("clip", 1) > 0)) invalid("attribute 'clip' is {}, but must be positive", call.real("clip"));
  const std::vector<Activation> activations = activationsOf(call, kind, directions);

  std::vector<Values> parts(1 + kind.states);
  for (int index = 0; index < directions; ++index) {
    const Direction layer{
        call, index, directions, hidden, {activations.begin() + index * kind.activations.size(), activations.end()}};
    const Values results = runDirection(layer, kind, x, index == 1 || direction == "reverse");
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i].push_back(insertAxis(builder, results[i], results[i].rank() - 2));
  }

  Values outputs;
  for (const Values& output : parts) {
    const int rank = output[0].rank();
    const Value whole = builder.cast(builder.concat(output, rank - 3), call.input(X).dtype());
    outputs.push_back(batchFirst ? moveAxis(builder, whole, rank - 2, 0) : whole);
  }
  return outputs;
}

Results rnn(const Call& call) { return recurrentLayer(call, {1, 1, {"Tanh"}, plainCell}); }
Results gru(const Call& call) { return recurrentLayer(call, {3, 1, {"Sigmoid", "Tanh"}, gruCell}); }
Results lstm(const Call& call) { return recurrentLayer(call, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstmCell}); }

constexpr Operator recurrentTable[] = {
    {"GRU", gru,
     "activation_alpha activation_beta activations clip direction hidden_size layout>=14 linear_before_reset>=3 "
     "output_sequence<7"},
    {"LSTM", lstm,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget layout>=14 "
     "output_sequence<7"},
    {"RNN", rnn,
     "activation_alpha activation_beta activations clip direction hidden_size layout>=14 output_sequence<7"},
    {"com.microsoft.DynamicQuantizeLSTM", lstm,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget"}};

}  // namespace

OperatorTable recurrentOperators() { return recurrentTable; }

}  // namespace ingot::onnx
