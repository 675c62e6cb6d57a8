// Operators that combine several inputs, or that divide by a number of elements.
#include <algorithm>

#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/precision.h"

namespace ingot::onnx::varying {
namespace {

/// Before the ordinary importer compares the largest shapes. `places` has, for each input, an axis or -1.
void align(const VaryingCall& call, Operands& inputs, const std::vector<int>& places) {
  Values values(inputs.size());
  LengthBuilder::Axes axes;
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] >= 0 && inputs[i].value.shape()[places[i]] != 1)
      axes.emplace_back(&(values[i] = inputs[i].value), places[i]);
  }
  if (!call.lengths.agree(axes)) return;
  for (const auto& [x, axis] : axes) {
    if (!call.lengths.varies(*x, axis)) {
      unsupported("a length that varies meets the fixed extent {} of {}; export the model with a dynamic axis",
                  x->shape()[axis], toString(x->type()));
    }
    if (Operand& input = inputs[x - values.data()]; *x != input.value) input = *x;
  }
}

/// Gives the least room among them to the axes that vary. `places` is as above, and may name inputs that are left out.
void shareRoom(const VaryingCall& call, Operands& inputs, const std::vector<int>& places) {
  std::vector<size_t> varying;
  for (size_t i = 0; i < std::min(places.size(), inputs.size()); ++i) {
    const Value x = inputs[i].value;
    if (x && places[i] >= 0 && places[i] < x.rank() && call.lengths.varies(x, places[i])) varying.push_back(i);
  }
  if (varying.empty()) return;
  const size_t least = std::ranges::min(varying, {}, [&](size_t i) { return inputs[i].value.shape()[places[i]]; });
  for (const size_t i : varying) {
    Value smallest = inputs[least].value;
    Value x = inputs[i].value;
    call.lengths.giveEqualRoom(smallest, places[least], x, places[i]);
    if (x != inputs[i].value) inputs[i] = x;
  }
}

/// From the `first`-th axis from the end on.
void alignTrailingAxes(const VaryingCall& call, Operands& inputs, int first) {
  for (int fromEnd = first;; ++fromEnd) {
    std::vector<int> places;
    for (const Operand& input : inputs) places.push_back(input.value ? std::max(input.value.rank() - fromEnd, -1) : -1);
    if (std::ranges::count(places, -1) == std::ssize(places)) return;
    align(call, inputs, places);
  }
}

/// Any further inputs are zero points.
Results matMul(const VaryingCall& call) {
  Operands factors{call.operand(0), call.operand(1)};
  align(call, factors,
        {call.inputOfMinimumRank(0, 1).rank() - 1, std::max(call.inputOfMinimumRank(1, 1).rank() - 2, 0)});
  alignTrailingAxes(call, factors, 3);
  Operands inputs = call.operands();
  std::ranges::copy(factors, inputs.begin());
  return call.plain(inputs);
}

bool variesAlongAny(const VaryingCall& call, const Dims& axes) {
  return std::ranges::any_of(axes, [&](int64_t axis) { return call.lengths.varies(call.input(0), axis); });
}

Value meanAlong(const VaryingCall& call, const Dims& axes) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  Extents extents;
  for (const int64_t axis : axes) extents.push_back(call.lengths.extentOf(x, axis));
  const DType working = isFloat(x.dtype()) ? workingType(x.dtype()) : sizeOf(x.dtype()) < 8 ? DType::I64 : x.dtype();
  return builder.map([&](const Expr& sum, const Expr& count) { return cast(x.dtype(), sum / cast(working, count)); },
                     builder.reduce(x, Combiner::Add, axes, working),
                     call.lengths.valueOf(call.lengths.productOf(extents)));
}

Results reduceMean(const VaryingCall& call) {
  const Dims axes = reducedAxes(call);
  if (!variesAlongAny(call, axes)) return call.plain();
  return call.builder().reshape(meanAlong(call, axes), call.plain().operands[0].value.shape());
}

Results globalAveragePool(const VaryingCall& call) {
  const Dims axes = spatialAxes(call);
  return variesAlongAny(call, axes) ? meanAlong(call, axes) : call.plain();
}

Results batchNormalization(const VaryingCall& call) {
  if (isTraining(call)) unsupported("in training mode, its input cannot have a length that varies");
  return call.plain();
}

Results layerNormalization(const VaryingCall& call) {
  const int rank = call.input(0).rank();
  if ((call.wantsOutput(1) || call.wantsOutput(2)) && variesAlongAny(call, axisRange(call.axis(rank, -1), rank))) {
    unsupported("it has no outputs of statistics along an axis whose length varies");
  }
  return call.plain();
}

/// Its result is made of positions, which have the largest extent.
Results hardmax(const VaryingCall& call) {
  const Value x = call.input(0);
  if (call.opset() < 13 && x.rank() > 1 && variesAlongAny(call, axisRange(call.axis(x.rank(), 1) + 1, x.rank()))) {
    unsupported("before opset 13, it would join an axis whose length varies to others");
  }
  return call.lengths.withExtents(call.plain().operands[0].value, call.lengths.extentsOf(x));
}

/// Without a mask, its counts of tokens are constant.
Results embedding(const VaryingCall& call) {
  Operands inputs = call.operands();
  for (const int axis : {0, 1}) shareRoom(call, inputs, {axis, axis, -1, -1, -1, -1, -1, axis, axis});
  Results results = call.plain(inputs);
  Value& counts = results.operands[1].value;
  counts = call.lengths.declare(call.lengths.stored(counts), {call.lengths.extentOf(inputs[0].value, 0)});
  return results;
}

/// The batch is in the input, the sequences' lengths and the initial states.
Results recurrentLayer(const VaryingCall& call) {
  const int batch = call.flag("layout") ? 0 : 1;
  Operands inputs = call.operands();
  shareRoom(call, inputs, {batch, -1, -1, -1, 0, batch, batch});
  return call.plain(inputs);
}

Results attention(const VaryingCall& call) {
  constexpr int mask = 3;
  if (call.integer("left_window_size", -1) >= 0 || call.hasInput(6)) {
    unsupported("with a window or with the keys' lengths, its inputs cannot have lengths that vary");
  }
  const LengthBuilder& lengths = call.lengths;
  const auto rowsOf = [&](int index) {
    return lengths.extentOf(call.inputOfMinimumRank(index, 3), call.input(index).rank() - 2);
  };
  const Quantity keys = call.hasInput(4) ? compute(std::plus(), rowsOf(1), rowsOf(4)) : rowsOf(1);
  if (!call.hasInput(mask)) return call.plain();
  const int axis = call.inputOfMinimumRank(mask, 1).rank() - 1;
  Operands inputs = call.operands();
  shareRoom(call, inputs, {0, 0, 0, axis - 3, 0, 0});
  shareRoom(call, inputs, {call.input(0).rank() - 2, -1, -1, axis - 1});
  Value flags = inputs[mask].value;
  const Quantity given = lengths.extentOf(flags, axis);
  if (given == keys || (given.isFixed() && keys.isFixed())) return call.plain(inputs);
  if (given.isFixed() || keys.isFixed()) unsupported("the length of its mask does not follow the number of its keys");
  flags = lengths.stored(lengths.failUnless(lengths.areEqual(given, keys), flags), axis);
  flags = padAxis(call.builder(), flags, axis, 0, capacityOf(keys) - flags.shape()[axis], Scalar());
  inputs[mask] = lengths.withExtent(flags, axis, keys);
  return call.plain(inputs);
}

/// For an operator that treats each row of these inputs alone.
Results byRows(const VaryingCall& call, const std::vector<int>& inputsWithRows) {
  const LengthBuilder& lengths = call.lengths;
  Operands inputs = call.operands();
  std::vector<int> places(inputs.size(), -1);
  for (const int index : inputsWithRows) {
    call.inputOfMinimumRank(index, 1);
    places[index] = 0;
  }
  align(call, inputs, places);
  std::optional<Quantity> rows;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value x = inputs[i].value;
    if (!x || !lengths.varies(x)) continue;
    if (places[i] == 0) {
      rows = lengths.extentOf(x, 0);
      // An index must be in range even where its row is not wanted.
      inputs[i].value = x = lengths.stored(x, 0, Scalar::ofInteger(x.dtype(), 0));
      inputs[i].dequantized.reset();
    }
    if (lengths.varies(x)) unsupported("only the number of its rows may vary, and not another axis of its input {}", i);
  }
  Results results = call.plain(inputs);
  for (Operand& result : results.operands) {
    if (rows && result.value) {
      result.value = lengths.withExtent(result.value, 0, *rows);
      result.dequantized.reset();
    }
  }
  return results;
}

Results gridSample(const VaryingCall& call) { return byRows(call, {0, 1}); }
Results roiAlign(const VaryingCall& call) { return byRows(call, {1, 2}); }

constexpr LengthRule layerRuleTable[] = {
    {"Attention", attention},
    {"BatchNormalization", batchNormalization},
    {"GlobalAveragePool", globalAveragePool},
    {"GridSample", gridSample},
    {"GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM", recurrentLayer},
    {"Hardmax", hardmax},
    {"LayerNormalization", layerNormalization},
    {"MatMul MatMulInteger", matMul},
    {"ReduceMean", reduceMean},
    {"RoiAlign", roiAlign},
    {"com.microsoft.EmbedLayerNormalization com.microsoft.QEmbedLayerNormalization", embedding},
};

}  // namespace

Results broadcasting(const VaryingCall& call) {
  Operands inputs = call.operands();
  // In old opsets, an attribute may line the axes up otherwise, and slopes go by channel.
  if (!call.has("axis") && (call.type() != "PRelu" || call.opset() >= 7)) alignTrailingAxes(call, inputs, 1);
  return call.plain(inputs);
}

Results byRowsOfFeatures(const VaryingCall& call) {
  std::vector<int> inputsWithRows;
  // A list is the features of one row.
  for (int index = 0; index < call.inputCount(); ++index) {
    if (call.input(index).rank() > 1) inputsWithRows.push_back(index);
  }
  return byRows(call, inputsWithRows);
}

std::span<const LengthRule> layerRules() { return layerRuleTable; }

}  // namespace ingot::onnx::varying
