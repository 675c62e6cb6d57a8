#include <cmath>

#include "import/onnx/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

enum Input : uint8_t { Query, Key, Payload, Mask, PastKey, PastValue, KeyLengths };

/// [batch, heads, sequence, size], from that or from [batch, sequence, heads * size].
Value splitHeads(const Call& call, int index, std::string_view headsAttribute) {
  if (call.input(index).rank() == 4) return call.input(index);
  const Value x = call.inputOfRank(index, 3);
  const int64_t heads = call.count(headsAttribute);
  const Shape shape = {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads};
  return moveAxis(call.builder(), call.builder().reshape(x, shape), 2, 1);
}

/// Undoes `splitHeads` for the first input.
Value joinHeads(const Call& call, Value x) {
  GraphBuilder& builder = call.builder();
  x = builder.cast(x, call.input(0).dtype());
  return call.input(0).rank() == 4 ? x : mergeAxes(builder, moveAxis(builder, x, 1, 2), 2, 4);
}

Value withPast(const Call& call, Input current, Input past) {
  const Value x = splitHeads(call, current, "kv_num_heads");
  return call.hasInput(past) ? call.builder().concat({call.input(past), x}, 2) : x;
}

/// a[batch, heads, M, K] times b[batch, groups, K, N], where the heads of a group share its matrix.
Value groupedProduct(GraphBuilder& builder, Value a, Value b) {
  const Shape& shape = a.shape();
  const int64_t groups = b.shape()[1];
  if (groups == 0 || shape[1] % groups != 0) invalid("{} heads cannot share {} key heads", shape[1], groups);
  const Value rows = builder.reshape(a, {shape[0], groups, shape[1] / groups * shape[2], shape[3]});
  return builder.reshape(builder.matmul(rows, b, {workingType(a.dtype())}), replaced(shape, 3, b.shape()[3]));
}

Value applyMasks(const Call& call, Value scores) {
  GraphBuilder& builder = call.builder();
  const Scalar never = Scalar::lowest(scores.dtype());
  const int64_t keys = scores.shape()[3];
  const Value key = positions(builder, DType::I32, keys, 3, 4);
  const auto keep = [&](Value allowed) {
    scores = builder.map([&](Expr x, Expr kept) { return select(kept, x, never); }, scores, allowed);
  };
  if (call.hasInput(Mask)) {
    const Value mask = call.inputOfMinimumRank(Mask, 1);
    const auto padded = [&](Value x, Scalar value) {
      return padAxis(builder, x, x.rank() - 1, 0, keys - x.shape().back(), value);
    };
    if (mask.dtype() == DType::Bool) {
      keep(padded(mask, Scalar::ofInteger(DType::Bool, 0)));
    } else {
      scores = builder.map(std::plus(), scores, padded(builder.cast(mask, scores.dtype()), never));
    }
  }
  if (call.flag("is_causal")) {
    const int64_t past = call.hasInput(PastKey) ? call.input(PastKey).shape()[2] : 0;
    const Value query = positions(builder, DType::I32, scores.shape()[2], 2, 4);
    keep(builder.map([&](Expr k, Expr q) { return k <= q + past; }, key, query));
  }
  if (call.hasInput(KeyLengths)) {
    keep(builder.map(std::less(), key, alongAxis(builder, builder.cast(call.input(KeyLengths), DType::I32), 0, 4)));
  }
  return scores;
}

Results attention(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value query = splitHeads(call, Query, "q_num_heads");
  const Value key = withPast(call, Key, PastKey);
  const Value value = withPast(call, Payload, PastValue);
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(query.shape()[3])));
  const double cap = call.real("softcap", 0);

  const Value scores =
      builder.map([&](Expr x) { return x * scale; }, groupedProduct(builder, query, moveAxis(builder, key, 2, 3)));
  const Value masked = applyMasks(call, scores);
  const Value capped = cap > 0 ? builder.map([&](Expr x) { return tanh(x / cap) * cap; }, masked) : masked;
  const Value weights = builder.softmax(capped, 3);
  const Value output = joinHeads(call, groupedProduct(builder, weights, widen(builder, value)));

  const Values stages = {scores, masked, capped, weights};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= stages.size()) invalid("qk_matmul_output_mode cannot be {}", stage);
  return Values{output, key, value, builder.cast(stages[stage], query.dtype())};
}

Results rotaryEmbedding(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = splitHeads(call, 0, "num_heads");
  const int64_t size = x.shape()[3];
  const int64_t rotated = call.integer("rotary_embedding_dim", 0) == 0 ? size : call.count("rotary_embedding_dim");
  if (rotated % 2 != 0 || rotated > size) invalid("it cannot rotate {} of a head's {} elements", rotated, size);
  const int64_t half = rotated / 2;
  const auto angles = [&](int index) {
    const Value cache = call.inputOfRank(index, call.hasInput(3) ? 2 : 3);
    const Value rows = call.hasInput(3) ? builder.gather(cache, call.inputOfRank(3, 2), 0) : cache;
    return insertAxis(builder, builder.sliceAxis(rows, 2, 0, half), 1);
  };
  const Value cosines = angles(1);
  const Value sines = angles(2);

  const bool interleaved = call.flag("interleaved");
  const Value first = builder.sliceAxis(x, 3, 0, half, interleaved ? 2 : 1);
  const Value second = builder.sliceAxis(x, 3, interleaved ? 1 : half, half, interleaved ? 2 : 1);
  const int pairAxis = interleaved ? 4 : 3;
  const auto rotate = [&](const auto& formula) {
    return insertAxis(builder, mapWide(builder, formula, first, second, cosines, sines), pairAxis);
  };
  const Value pairs = builder.concat({rotate([](Expr a, Expr b, Expr cos, Expr sin) { return a * cos - b * sin; }),
                                      rotate([](Expr a, Expr b, Expr cos, Expr sin) { return a * sin + b * cos; })},
                                     pairAxis);
  return joinHeads(
      call, builder.concat({mergeAxes(builder, pairs, 3, 5), builder.sliceAxis(x, 3, rotated, size - rotated)}, 3));
}

constexpr Operator table[] = {{"Attention", attention}, {"RotaryEmbedding", rotaryEmbedding}};

}  // namespace

OperatorTable attentionOperators() { return table; }

}  // namespace ingot::onnx
