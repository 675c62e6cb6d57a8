// The layers of language models that carry a state of fixed size from one chunk of tokens to the next.
#include <cmath>

#include "import/axes.h"
#include "import/decompose/convolution.h"
#include "import/onnx/heads.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

/// Zeros of the first input's type if it is left out.
Value pastState(const Call& call, int index, const Shape& shape) {
  if (!call.hasInput(index)) return filled(call.builder(), shape, Scalar::ofInteger(call.input(0).dtype(), 0));
  const Value state = call.input(index);
  if (state.shape() != shape) invalid("the state is {}, but must be {}", toString(state.type()), toString(shape));
  return state;
}

Results causalConvolution(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfRank(0, 3);
  const Value filter = call.inputOfRank(1, 3);
  const int64_t channels = x.shape()[1];
  if (filter.shape()[0] != channels || filter.shape()[1] != 1 || filter.shape()[2] == 0) {
    invalid("an input of {} does not suit a filter of {}", toString(x.type()), toString(filter.type()));
  }
  const int64_t dilation = call.count("dilation", 1);
  const int64_t history = elementCount({filter.shape()[2] - 1, dilation});
  const Value samples = builder.concat({pastState(call, 3, replaced(x.shape(), 2, history)), x}, 2);
  const Value state = builder.sliceAxis(samples, 2, x.shape()[2], history);
  if (x.type().elements() == 0) return Values{x, state};

  Value y = convolve(builder, channelsLast(builder, samples), builder.transpose(filter, {2, 1, 0}),
                     {{.dilation = dilation}}, channels, {workingType(x.dtype())});
  if (call.hasInput(2)) y = builder.map(std::plus(), y, widen(builder, call.inputOfRank(2, 1)));
  if (call.choice("activation", {"none", "silu", "swish"}) != "none") {
    y = builder.map([](Expr z) { return z * sigmoid(z); }, y);
  }
  return Values{channelsFirst(builder, builder.cast(y, x.dtype())), state};
}

/// Each is [batch, heads, tokens, size], with a head for each of the state's. `decay` and `rate` may be null.
struct Tokens {
  Value keys;
  Value values;
  Value decay;
  Value rate;
};

/// The next state, [batch, heads, key size, value size].
Value absorbToken(GraphBuilder& builder, const Tokens& tokens, Value time, Value state) {
  const auto row = [&](Value x) { return insertAxis(builder, builder.gather(x, time, 2), 2); };
  const auto column = [&](Value x) { return insertAxis(builder, builder.gather(x, time, 2), 3); };
  if (tokens.decay) state = builder.map(std::multiplies(), state, column(tokens.decay));
  Value update = row(tokens.values);
  if (tokens.rate) {
    const Value recalled = builder.matmul(row(tokens.keys), state, {DType::F32});
    update =
        builder.map([](Expr v, Expr old, Expr rate) { return rate * (v - old); }, update, recalled, row(tokens.rate));
  }
  return builder.map([](Expr s, Expr k, Expr u) { return s + k * u; }, state, column(tokens.keys), update);
}

Value floatHeads(const Call& call, int index, int64_t heads) {
  const Value x = call.inputOfRank(index, 3);
  if (part(x.shape(), 0, 2) != part(call.input(0).shape(), 0, 2)) {
    invalid("input {} is {}, but the queries are {}", index, toString(x.type()), toString(call.input(0).type()));
  }
  return splitHeads(call.builder(), call.builder().cast(x, DType::F32), heads);
}

Tokens tokensOf(const Call& call, int64_t keyHeads, int64_t heads) {
  GraphBuilder& builder = call.builder();
  const std::string_view rule = call.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  Tokens tokens{repeatEach(builder, floatHeads(call, 1, keyHeads), 1, heads / keyHeads), floatHeads(call, 2, heads)};
  if (rule.starts_with("gated")) tokens.decay = builder.map([](Expr x) { return exp(x); }, floatHeads(call, 4, heads));
  if (rule.ends_with("delta")) tokens.rate = floatHeads(call, 5, call.inputOfRank(5, 3).shape()[2] == 1 ? 1 : heads);
  return tokens;
}

Results linearAttention(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int64_t keyHeads = call.count("kv_num_heads");
  const int64_t heads = call.integer("v_num_heads", 0) == 0 ? keyHeads : call.count("v_num_heads");
  if (heads % keyHeads != 0) invalid("{} heads cannot share {} key heads", heads, keyHeads);
  const Value queries = repeatEach(builder, floatHeads(call, 0, call.count("q_num_heads")), 1, heads / keyHeads);
  const Tokens tokens = tokensOf(call, keyHeads, heads);
  const Shape& shape = queries.shape();
  const Value past = pastState(call, 3, {shape[0], heads, shape[3], tokens.values.shape()[3]});

  const auto step = [&](GraphBuilder& body, Value time, const Values& carried) -> Values {
    const Value state = absorbToken(body, tokens, time, carried[0]);
    const Value output = attend(body, insertAxis(body, body.gather(queries, time, 2), 2), state);
    return {state, mergeAxes(body, output, 1, 4), state};
  };
  const Values results = builder.loop(shape[2], false, {builder.cast(past, DType::F32)}, step);
  const double scale = call.real("scale", 0) == 0 ? 1 / std::sqrt(static_cast<double>(shape[3])) : call.real("scale");
  const Value output = builder.map([&](Expr x) { return cast(call.input(0).dtype(), x * scale); }, results[1]);
  return Values{moveAxis(builder, output, 0, 1), builder.cast(results[0], past.dtype()),
                moveAxis(builder, builder.cast(results[2], past.dtype()), 0, 1)};
}

constexpr Operator sequenceLayerTable[] = {
    {"CausalConvWithState", causalConvolution, "activation dilation"},
    {"LinearAttention", linearAttention, "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"},
};

}  // namespace

OperatorTable sequenceLayerOperators() { return sequenceLayerTable; }

}  // namespace ingot::onnx
