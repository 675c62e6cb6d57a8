// The attention layers that ONNX Runtime's transformer optimiser and model builder write.
#include "import/axes.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/bounds.h"
#include "import/onnx/heads.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"
#include "import/onnx/slotted_cache.h"

namespace ingot::onnx {
namespace {

void refuseFlags(const Call& call, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (call.flag(name)) unsupported("its attribute '{}' is not supported", name);
  }
}

void refuseInputsFrom(const Call& call, int first) {
  for (int index = first; index < call.inputCount(); ++index) {
    if (call.hasInput(index)) unsupported("its input '{}' is not supported", call.node().inputs[index]);
  }
}

/// A scale of 0 stands for the usual one.
Value scaledScores(const Call& call, Value query, Value key) {
  const double scale = call.real("scale", 0);
  return attentionScores(call.builder(), query, key, scale == 0 ? std::nullopt : std::optional(scale));
}

Value withAttentionBias(GraphBuilder& builder, Value scores, Value bias) {
  if (!bias) return scores;
  LengthBuilder(builder).giveEqualRoom(scores, bias);
  return builder.map(std::plus(), scores, widen(builder, bias));
}

/// Which keys count, from a flag for each, or from each sequence's end, and then perhaps each one's start.
Value unpaddedKeys(GraphBuilder& builder, Value mask, const Shape& scores) {
  const int64_t batch = scores[0];
  if (mask.rank() == 1 && LengthBuilder(builder).varies(mask) && mask.shape()[0] != batch)
    unsupported("a mask of starts and ends cannot have a length that varies");
  if (mask.rank() == 2 || mask.rank() == 3) {
    const Value flags = builder.map([](Expr flag) { return flag > 0; }, mask);
    return insertAxis(builder, mask.rank() == 2 ? insertAxis(builder, flags, 1) : flags, 1);
  }
  if (mask.shape() != Shape{batch} && mask.shape() != Shape{2 * batch}) {
    unsupported("a mask of {} is not supported", toString(mask.type()));
  }
  const Value key = positions(builder, mask.dtype(), scores[3], 3, 4);
  const auto bound = [&](int64_t first) { return alongAxis(builder, builder.sliceAxis(mask, 0, first, batch), 0, 4); };
  if (mask.shape()[0] == batch) return builder.map(std::less(), key, bound(0));
  const Value ends = bound(0);
  return builder.map([](Expr k, Expr start, Expr end) { return (k >= start) & (k < end); }, key, bound(batch), ends);
}

/// Hides the keys after each query, where `past` keys come before the first query. As in ONNX Runtime, the last query
/// sees them all, even if there are more new keys than queries.
Value keepCausalScores(GraphBuilder& builder, Value scores, Quantity past) {
  const Value query = positions(builder, DType::I32, scores.shape()[2], 2, 4);
  const Value key = positions(builder, DType::I32, scores.shape()[3], 3, 4);
  const LengthBuilder lengths(builder);
  Value seen =
      builder.map([](Expr k, Expr q, Expr before) { return k <= q + before; }, key, query, lengths.valueOf(past));
  const Quantity queries = lengths.extentOf(scores, 2);
  if (compute(std::minus(), lengths.extentOf(scores, 3), compute(std::plus(), past, queries)).most() > 0) {
    seen = builder.map([](Expr is, Expr q, Expr n) { return is | equal(q + 1, n); }, seen, query,
                       lengths.valueOf(queries));
  }
  return keepScores(builder, scores, seen);
}

struct Heads {
  Value query;
  Value key;
  Value value;
};

/// `mask` and `bias` may be null. Padding lowers a score by a finite amount, so a row of nothing else stays defined.
Value maskedAttention(const Call& call, const Heads& heads, Quantity past, Value mask, Value bias) {
  GraphBuilder& builder = call.builder();
  Value scores = withAttentionBias(builder, scaledScores(call, heads.query, heads.key), bias);
  if (mask) {
    const double penalty = call.real("mask_filter_value", -10000);
    Value unpadded = unpaddedKeys(builder, mask, scores.shape());
    LengthBuilder(builder).giveEqualRoom(scores, unpadded);
    scores = builder.map([&](Expr x, Expr kept) { return select(kept, x, x + penalty); }, scores, unpadded);
  }
  if (call.flag("unidirectional") && heads.query.shape()[2] > 1) scores = keepCausalScores(builder, scores, past);
  return joinHeads(builder, attend(builder, builder.softmax(scores, 3), heads.value));
}

/// The queries, keys and values that lie side by side along the last axis.
Values unpackProjections(GraphBuilder& builder, Value packed, const Dims& widths) {
  checkMagnitudes(widths, "the widths of the projections", 0);
  if (widths.size() != 3 || widths[0] + widths[1] + widths[2] != packed.shape().back()) {
    invalid("{} does not hold queries, keys and values of widths {}", toString(packed.type()), toString(widths));
  }
  Values parts;
  int64_t start = 0;
  for (const int64_t width : widths) {
    parts.push_back(builder.sliceAxis(packed, packed.rank() - 1, start, width));
    start += width;
  }
  return parts;
}

/// Input 2 is the projection's bias. `past` has the keys and the values along its first axis.
Values selfAttention(const Call& call, Value projected, Value mask, Value past, Value bias) {
  GraphBuilder& builder = call.builder();
  refuseFlags(call, {"do_rotary", "past_present_share_buffer"});
  if (call.hasInput(2)) projected = builder.map(std::plus(), projected, call.inputOfRank(2, 1));
  const Dims widths =
      call.has("qkv_hidden_sizes") ? call.integers("qkv_hidden_sizes") : Dims(3, projected.shape().back() / 3);
  Values parts = unpackProjections(builder, projected, widths);
  for (Value& x : parts) x = splitHeads(builder, x, call.count("num_heads"));
  if (past && (past.rank() != 5 || past.shape()[0] != 2)) invalid("the past cannot be {}", toString(past.type()));
  for (int i = 0; past && i < 2; ++i) {
    parts[1 + i] = builder.concat({mergeAxes(builder, builder.sliceAxis(past, 0, i, 1), 0, 2), parts[1 + i]}, 2);
  }
  const LengthBuilder lengths(builder);
  const Value output = maskedAttention(call, {parts[0], parts[1], parts[2]},
                                       past ? lengths.extentOf(past, 3) : lengths.fixed(0), mask, bias);
  if (!call.wantsOutput(1)) return {output};
  return {output, builder.concat({insertAxis(builder, parts[1], 0), insertAxis(builder, parts[2], 0)}, 0)};
}

Value projection(const Call& call, const Operand& x, const Operand& weights) {
  call.inputOfRank(0, 3);
  call.inputOfRank(1, 2);
  return call.delegate("MatMul", {x, weights}).value;
}

Results projectedAttention(const Call& call) {
  const Value projected = projection(call, call.operand(0), call.operand(1));
  return selfAttention(call, projected, call.optionalInput(3), call.optionalInput(4), call.optionalInput(5));
}

Results quantizedAttention(const Call& call) {
  const Operand x = dequantizeAlong(call.builder(), {call.input(0), call.input(3), call.optionalInput(6)}, -1);
  const Operand weights = dequantizeAlong(call.builder(), {call.input(1), call.input(4), call.optionalInput(7)}, -1);
  return selfAttention(call, projection(call, x, weights), call.optionalInput(5), call.optionalInput(8), {});
}

Results multiHeadAttention(const Call& call) {
  GraphBuilder& builder = call.builder();
  refuseInputsFrom(call, 8);
  if (!call.hasInput(2)) unsupported("packed keys and values are not supported");
  if (call.wantsOutput(3)) unsupported("its output of scores is not supported");
  const int64_t heads = call.count("num_heads");
  Values parts = {call.inputOfRank(0, 3), call.input(1), call.input(2)};
  for (Value& x : parts) x = splitHeads(builder, x, heads);
  if (call.hasInput(3)) {
    const Dims widths = {heads * parts[0].shape()[3], heads * parts[1].shape()[3], heads * parts[2].shape()[3]};
    const Values biases = unpackProjections(builder, call.inputOfRank(3, 1), widths);
    for (int i = 0; i < 3; ++i) {
      // Keys and values that come in heads have had their bias.
      if (call.input(i).rank() == 3)
        parts[i] = splitHeads(builder, builder.map(std::plus(), call.input(i), biases[i]), heads);
    }
  }
  const LengthBuilder lengths(builder);
  const Quantity past = call.hasInput(6) ? lengths.extentOf(call.inputOfRank(6, 4), 2) : lengths.fixed(0);
  for (int i = 0; !past.is(0) && i < 2; ++i) parts[1 + i] = builder.concat({call.input(6 + i), parts[1 + i]}, 2);
  return Values{
      maskedAttention(call, {parts[0], parts[1], parts[2]}, past, call.optionalInput(4), call.optionalInput(5)),
      parts[1], parts[2]};
}

/// [batch, steps], counting up from each of `starts`.
Value countFrom(GraphBuilder& builder, Value starts, int64_t steps) {
  return builder.map(std::plus(), alongAxis(builder, starts, 0, 2), positions(builder, starts.dtype(), steps, 1, 2));
}

/// The inputs from `first` on are tables of cosines and sines, with a row for each position.
Value rotateAt(const Call& call, Value x, Value at, int first, bool interleaved) {
  GraphBuilder& builder = call.builder();
  const Value cosines = builder.gather(call.inputOfRank(first, 2), at, 0);
  return rotatePairs(builder, x, cosines, builder.gather(call.inputOfRank(first + 1, 2), at, 0), interleaved);
}

Results rotaryEmbeddingAt(const Call& call) {
  GraphBuilder& builder = call.builder();
  refuseFlags(call, {"is_packed_batching"});
  const Value input = call.inputOfMinimumRank(0, 3);
  const int64_t rotated = 2 * call.inputOfRank(2, 2).shape()[1];
  if (const int64_t asked = call.integer("rotary_embedding_dim", 0); rotated == 0 || (asked != 0 && asked != rotated)) {
    invalid("tables of {} do not suit rotary_embedding_dim = {}", toString(call.input(2).type()), asked);
  }
  const int64_t heads = call.integer("num_heads", 0);
  const Value x = splitHeads(builder, input, heads == 0 ? input.shape()[2] / rotated : heads);
  const bool isStart = call.input(1).rank() < 2;
  Value at = isStart ? countFrom(builder, call.input(1), x.shape()[2]) : call.inputOfRank(1, 2);
  // The tables need no rows for the steps beyond a length.
  if (const LengthBuilder lengths(builder); isStart && lengths.varies(x, 2) && !builder.evaluate(at))
    at = lengths.withExtent(at, 1, lengths.extentOf(x, 2));
  const Value y = rotateAt(call, x, at, 2, call.flag("interleaved"));
  return input.rank() == 4 ? y : joinHeads(builder, y);
}

Heads groupedHeads(const Call& call) {
  GraphBuilder& builder = call.builder();
  const int64_t heads = call.count("num_heads");
  const int64_t groups = call.count("kv_num_heads");
  const int64_t size = call.inputOfRank(0, 3).shape()[2] / (heads + 2 * groups);
  const Values parts = call.hasInput(1)
                           ? Values{call.input(0), call.inputOfRank(1, 3), call.inputOfRank(2, 3)}
                           : unpackProjections(builder, call.input(0), {heads * size, groups * size, groups * size});
  return {splitHeads(builder, parts[0], heads), splitHeads(builder, parts[1], groups),
          splitHeads(builder, parts[2], groups)};
}

/// Hides the keys after each query, and those before its window. `at` is [batch, queries].
Value keepWindow(const Call& call, Value scores, Value at) {
  GraphBuilder& builder = call.builder();
  const int64_t window = call.integer("local_window_size", -1) < 0 ? INT32_MAX : call.count("local_window_size");
  const Value query = builder.reshape(at, {at.shape()[0], 1, at.shape()[1], 1});
  const Value key = positions(builder, DType::I32, scores.shape()[3], 3, 4);
  return keepScores(builder, scores,
                    builder.map([&](Expr q, Expr k) { return (k <= q) & (q - k < window); }, query, key));
}

/// `given` is [batch, steps]. In a first prompt, which has all the `total` steps, only its first element counts.
Value rotaryPositions(GraphBuilder& builder, Value given, Value total, int64_t steps) {
  if (steps == 1 && given.type().elements() == 1) return given;
  const auto choose = [&](Expr own, Expr first, Expr step, Expr all) {
    return select(equal(cast(DType::I32, all), steps), first + step, own);
  };
  const Value first = builder.sliceAxis(builder.sliceAxis(given, 0, 0, 1), 1, 0, 1);
  return builder.map(choose, given, first, positions(builder, given.dtype(), steps, 1, 2), builder.reshape(total, {}));
}

Results groupQueryAttention(const Call& call) {
  enum Port : uint8_t { Keys = 3, Payloads, LastPositions, TotalLength, Cosines, Positions = 9 };
  GraphBuilder& builder = call.builder();
  refuseInputsFrom(call, Positions + 1);
  refuseFlags(call, {"kv_cache_bit_width", "qk_output", "sliding_window_cache"});
  if (call.integer("smooth_softmax", 0) > 0 || !call.flag("causal", true))
    unsupported("only a plain causal softmax is supported");
  auto [query, key, value] = groupedHeads(call);
  const int64_t steps = query.shape()[2];
  const Value pastKeys = call.hasInput(Keys) ? call.inputOfRank(Keys, 4) : Value();
  // With a total that comes at run time, the cache has to have room.
  const bool isOpen = pastKeys && !builder.evaluate(call.input(TotalLength));
  const int64_t total = isOpen ? pastKeys.shape()[2] : call.knownScalar(TotalLength).to(DType::I32).integer();
  if (total < steps || steps == 0) invalid("the total length is {}, but there are {} queries", total, steps);
  const int64_t capacity = pastKeys ? std::max(total, pastKeys.shape()[2]) : total;
  const auto keptOf = [&](Expr last, Expr all) {
    return select(equal(cast(DType::I32, all), steps), 0,
                  clamp(cast(DType::I32, last), steps - 1, capacity) + (1 - steps));
  };
  const Value kept =
      builder.map(keptOf, call.inputOfMinimumRank(LastPositions, 1), builder.reshape(call.input(TotalLength), {}));
  const Value at = countFrom(builder, kept, steps);
  const Value longest =
      builder.map([&](Expr last) { return min(last + 1, capacity); }, builder.reduce(at, Combiner::Max, {0, 1}));
  const LengthBuilder lengths(builder);
  const Filling filling{at, capacity,
                        total == steps ? lengths.fixed(steps) : lengths.lengthOf(longest, {steps, capacity})};
  if (call.flag("do_rotary")) {
    const Value angles = call.hasInput(Positions)
                             ? rotaryPositions(builder, call.inputOfRank(Positions, 2), call.input(TotalLength), steps)
                             : at;
    query = rotateAt(call, query, angles, Cosines, call.flag("rotary_interleaved"));
    key = rotateAt(call, key, angles, Cosines, call.flag("rotary_interleaved"));
  }

  const Cache keys = extendCache(call, Keys, key, filling);
  const Cache values = extendCache(call, Payloads, value, filling);
  const Value scores =
      keepWindow(call, capScores(builder, scaledScores(call, query, keys.filled), call.real("softcap", 0)), at);
  return Values{joinHeads(builder, attend(builder, builder.softmax(scores, 3), values.filled)), keys.present,
                values.present};
}

constexpr Operator fusedAttentionTable[] = {
    {"com.microsoft.Attention", projectedAttention,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale "
     "unidirectional",
     "No rotary embedding, shared buffer or mask of rank 4."},
    {"com.microsoft.GroupQueryAttention", groupQueryAttention,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
     "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
     "v_quant_type",
     "A total length that comes at run time must fit the past cache. No bias, sink, normalisation or quantised cache."},
    {"com.microsoft.MultiHeadAttention", multiHeadAttention, "mask_filter_value num_heads scale unidirectional",
     "No packed inputs, shared buffer or output of scores."},
    {"com.microsoft.QAttention", quantizedAttention,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional",
     "As com.microsoft.Attention."},
    {"com.microsoft.RotaryEmbedding", rotaryEmbeddingAt,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale", "No packed batches."},
};

}  // namespace

OperatorTable fusedAttentionOperators() { return fusedAttentionTable; }

}  // namespace ingot::onnx
