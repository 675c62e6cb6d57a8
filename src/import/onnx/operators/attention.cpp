#include <algorithm>

#include "import/axes.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/heads.h"
#include "import/onnx/operator_table.h"

namespace ingot::onnx {
namespace {

enum AttentionInput : uint8_t { Query, Key, Payload, Mask, PastKey, PastValue, KeyLengths };

Value headsOf(const Call& call, int index, std::string_view countAttribute) {
  const Value x = call.input(index);
  return x.rank() == 4 ? x : splitHeads(call.builder(), x, call.count(countAttribute));
}

Value likeFirstInput(const Call& call, Value x) {
  x = call.builder().cast(x, call.input(0).dtype());
  return call.input(0).rank() == 4 ? x : joinHeads(call.builder(), x);
}

Value withPast(const Call& call, AttentionInput current, AttentionInput past) {
  const Value x = headsOf(call, current, "kv_num_heads");
  if (!call.hasInput(past)) return x;
  return LengthBuilder(call.builder()).fitted(call.builder().concat({call.input(past), x}, 2));
}

/// Each query's position among the keys.
Value queryPositions(const Call& call, int64_t queries) {
  GraphBuilder& builder = call.builder();
  const Value query = positions(builder, DType::I32, queries, 2, 4);
  if (call.hasInput(PastKey) || !call.hasInput(KeyLengths)) {
    const LengthBuilder lengths(builder);
    const Quantity past = call.hasInput(PastKey) ? lengths.extentOf(call.input(PastKey), 2) : lengths.fixed(0);
    return builder.map(std::plus(), query, lengths.valueOf(past));
  }
  return builder.map([&](Expr q, Expr length) { return q + cast(DType::I32, length) - queries; }, query,
                     alongAxis(builder, call.input(KeyLengths), 0, 4));
}

/// The mask, as long as the keys. What it lacks is hidden.
Value wholeMask(const Call& call, int64_t keys) {
  const Value mask = call.inputOfMinimumRank(Mask, 1);
  const Scalar hidden = mask.dtype() == DType::Bool ? Scalar::ofInteger(DType::Bool, 0) : Scalar::lowest(mask.dtype());
  return padAxis(call.builder(), mask, mask.rank() - 1, 0, keys - mask.shape().back(), hidden);
}

/// Which keys each query sees, with rank 4; null if it is all of them.
Value visibleKeys(const Call& call, const Shape& scores) {
  GraphBuilder& builder = call.builder();
  const Value key = positions(builder, DType::I32, scores[3], 3, 4);
  const Value query = queryPositions(call, scores[2]);
  Value visible;
  const auto require = [&](const auto& condition, Value operand) {
    const Value met = builder.map(condition, key, operand);
    visible = visible ? builder.map(std::bit_and(), visible, met) : met;
  };
  const auto reach = [&](std::string_view name) { return std::min<int64_t>(call.integer(name, -1), INT32_MAX); };
  if (const int64_t left = reach("left_window_size"); left >= 0) {
    require([&](Expr k, Expr q) { return q - k <= left; }, query);
  }
  if (const int64_t right = call.flag("is_causal") ? 0 : reach("right_window_size"); right >= 0) {
    require([&](Expr k, Expr q) { return k - q <= right; }, query);
  }
  if (call.hasInput(KeyLengths)) {
    require(std::less(), alongAxis(builder, builder.cast(call.input(KeyLengths), DType::I32), 0, 4));
  }
  if (call.hasInput(Mask)) {
    require([](Expr, Expr x) { return x.dtype() == DType::Bool ? x : ~equal(x, Scalar::lowest(x.dtype())); },
            wholeMask(call, scores[3]));
  }
  return visible;
}

Value applyMasks(const Call& call, Value scores, Value visible) {
  GraphBuilder& builder = call.builder();
  if (call.hasInput(Mask) && call.input(Mask).dtype() != DType::Bool) {
    scores = builder.map(std::plus(), scores, builder.cast(wholeMask(call, scores.shape()[3]), scores.dtype()));
  }
  return visible ? keepScores(builder, scores, visible) : scores;
}

/// Zeroes the rows of the queries that see no key.
Value zeroBlindRows(GraphBuilder& builder, Value x, Value visible) {
  if (!visible) return x;
  const Value sees = builder.reduce(builder.cast(visible, DType::U8), Combiner::Max, {3});
  return builder.map([](Expr value, Expr any) { return select(any > 0, value, 0); }, x, sees);
}

/// The index of the fourth output among: the scores, those capped, those masked too, and the weights.
int64_t reportedStage(const Call& call, bool masks) {
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) invalid("qk_matmul_output_mode cannot be {}", stage);
  if (call.opset() >= 25 || !call.wantsOutput(3) || !masks || stage == 0 || stage == 3) return stage;
  // The first specification of the older opsets masked before capping, and numbered the stages in that order.
  if (call.real("softcap", 0) > 0) unsupported("before opset 25, its scores between a mask and a cap are ambiguous");
  return 2;
}

Results attention(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value query = headsOf(call, Query, "q_num_heads");
  const Value key = withPast(call, Key, PastKey);
  const Value value = withPast(call, Payload, PastValue);

  const Value scores = attentionScores(builder, query, key, call.optionalReal("scale"));
  const Value visible = visibleKeys(call, scores.shape());
  const Value capped = capScores(builder, scores, call.real("softcap", 0));
  const Value masked = applyMasks(call, capped, visible);
  const Value weights = builder.softmax(masked, 3);
  const Value output = likeFirstInput(call, zeroBlindRows(builder, attend(builder, weights, value), visible));

  const Values stages = {scores, capped, masked, zeroBlindRows(builder, weights, visible)};
  return Values{output, key, value,
                builder.cast(stages[reportedStage(call, static_cast<bool>(visible))], query.dtype())};
}

Results rotaryEmbedding(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = headsOf(call, 0, "num_heads");
  const int64_t size = x.shape()[3];
  const int64_t rotated = call.integer("rotary_embedding_dim", 0) == 0 ? size : call.count("rotary_embedding_dim");
  if (rotated % 2 != 0 || rotated > size) invalid("it cannot rotate {} of a head's {} elements", rotated, size);
  const auto angles = [&](int index) {
    const Value cache = call.inputOfRank(index, call.hasInput(3) ? 2 : 3);
    const Value rows = call.hasInput(3) ? builder.gather(cache, call.inputOfRank(3, 2), 0) : cache;
    return builder.sliceAxis(rows, 2, 0, rotated / 2);
  };
  const Value cosines = angles(1);
  return likeFirstInput(call, rotatePairs(builder, x, cosines, angles(2), call.flag("interleaved")));
}

constexpr Operator attentionTable[] = {
    {"Attention", attention,
     "is_causal kv_num_heads left_window_size>=25 q_num_heads qk_matmul_output_mode right_window_size>=25 scale "
     "softcap softmax_precision",
     "Before opset 25, no output of the scores between a mask and a soft cap."},
    {"RotaryEmbedding", rotaryEmbedding, "interleaved num_heads rotary_embedding_dim"}};

}  // namespace

OperatorTable attentionOperators() { return attentionTable; }

}  // namespace ingot::onnx
