#include "import/onnx/axes.h"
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
  return call.hasInput(past) ? call.builder().concat({call.input(past), x}, 2) : x;
}

Value applyMasks(const Call& call, Value scores) {
  GraphBuilder& builder = call.builder();
  const int64_t keys = scores.shape()[3];
  if (call.hasInput(Mask)) {
    const Value mask = call.inputOfMinimumRank(Mask, 1);
    const auto padded = [&](Value x, Scalar value) {
      return padAxis(builder, x, x.rank() - 1, 0, keys - x.shape().back(), value);
    };
    const DType dtype = scores.dtype();
    scores = mask.dtype() == DType::Bool
                 ? keepScores(builder, scores, padded(mask, Scalar::ofInteger(DType::Bool, 0)))
                 : builder.map(std::plus(), scores, padded(builder.cast(mask, dtype), Scalar::lowest(dtype)));
  }
  if (call.flag("is_causal")) {
    scores = keepCausalScores(builder, scores, call.hasInput(PastKey) ? call.input(PastKey).shape()[2] : 0);
  }
  if (!call.hasInput(KeyLengths)) return scores;
  const Value lengths = alongAxis(builder, builder.cast(call.input(KeyLengths), DType::I32), 0, 4);
  return keepScores(builder, scores, builder.map(std::less(), positions(builder, DType::I32, keys, 3, 4), lengths));
}

Results attention(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value query = headsOf(call, Query, "q_num_heads");
  const Value key = withPast(call, Key, PastKey);
  const Value value = withPast(call, Payload, PastValue);

  const Value scores =
      attentionScores(builder, query, key, call.has("scale") ? std::optional(call.real("scale")) : std::nullopt);
  const Value masked = applyMasks(call, scores);
  const Value capped = capScores(builder, masked, call.real("softcap", 0));
  const Value weights = builder.softmax(capped, 3);
  const Value output = likeFirstInput(call, attend(builder, weights, value));

  const Values stages = {scores, masked, capped, weights};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= stages.size()) invalid("qk_matmul_output_mode cannot be {}", stage);
  return Values{output, key, value, builder.cast(stages[stage], query.dtype())};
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

constexpr Operator attentionTable[] = {{"Attention", attention}, {"RotaryEmbedding", rotaryEmbedding}};

}  // namespace

OperatorTable attentionOperators() { return attentionTable; }

}  // namespace ingot::onnx
