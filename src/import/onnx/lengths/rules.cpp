#include "import/onnx/lengths/rules.h"

#include <algorithm>
#include <map>

#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace varying {
namespace {

using Importer = Results (*)(const VaryingCall&);

Results asItIs(const VaryingCall& call) { return call.plain(); }

constexpr LengthRule obliviousRules[] = {
    {"Bernoulli CastLike CumProd CumSum DepthToSpace Einsum Flatten GlobalLpPool GlobalMaxPool GroupNormalization "
     "Identity InstanceNormalization LogSoftmax LpNormalization LRN OneHot ReduceL1 ReduceL2 ReduceLogSum "
     "ReduceLogSumExp ReduceMax ReduceMin ReduceProd ReduceSum ReduceSumSquare RMSNormalization Softmax SpaceToDepth "
     "Transpose Trilu Unsqueeze",
     asItIs},
    {"If Loop Scan", asItIs},
    {"ai.onnx.ml.ArrayFeatureExtractor ai.onnx.ml.CategoryMapper ai.onnx.ml.LabelEncoder ai.onnx.ml.OneHotEncoder",
     asItIs},
    {"Compress NonMaxSuppression NonZero Unique", asItIs},
    {"ConcatFromSequence SequenceAt SequenceConstruct SequenceErase SequenceInsert SequenceLength", asItIs},
    {"ConvInteger DequantizeLinear DynamicQuantizeLinear QLinearConv QLinearMatMul QuantizeLinear "
     "com.microsoft.DequantizeLinear com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat "
     "com.microsoft.GatherBlockQuantized com.microsoft.MatMulNBits com.microsoft.QGemm com.microsoft.QLinearAdd "
     "com.microsoft.QLinearAveragePool com.microsoft.QLinearConcat com.microsoft.QLinearGlobalAveragePool "
     "com.microsoft.QLinearLeakyRelu com.microsoft.QLinearMul com.microsoft.QLinearSigmoid "
     "com.microsoft.QLinearSoftmax com.microsoft.QLinearWhere com.microsoft.QuantizeLinear",
     asItIs},
    {"Gemm RotaryEmbedding SimplifiedLayerNormalization com.microsoft.Attention "
     "com.microsoft.FusedConv com.microsoft.FusedGemm com.microsoft.FusedMatMul com.microsoft.MultiHeadAttention "
     "com.microsoft.QAttention com.microsoft.RotaryEmbedding "
     "com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization",
     asItIs},
};

std::map<std::string_view, Importer> indexRulesByOperator() {
  std::map<std::string_view, Importer> index;
  for (const auto rules : {std::span<const LengthRule>(obliviousRules), shapeRules(), sliceRules(), indexRules(),
                           windowRules(), layerRules()}) {
    for (const LengthRule& rule : rules) {
      for (size_t at = 0; at < rule.operators.size();) {
        const size_t end = std::min(rule.operators.find(' ', at), rule.operators.size());
        index.emplace(rule.operators.substr(at, end - at), rule.import);
        at = end + 1;
      }
    }
  }
  for (const OperatorTable table : {elementwiseOperators(), activationOperators()}) {
    for (const Operator& entry : table) index.emplace(entry.name, broadcasting);
  }
  return index;
}

Importer ruleFor(std::string_view name) {
  static const auto index = indexRulesByOperator();
  if (index.contains(name)) return index.at(name);
  return name.starts_with("ai.onnx.ml.") ? byRowsOfFeatures : nullptr;
}

/// An importer's arithmetic on the largest shapes may leave an axis more room than its length can take.
Operand fitted(const LengthBuilder& lengths, const Operand& x) {
  if (!x.value || !lengths.varies(x.value) ||
      std::ranges::equal(lengths.extentsOf(x.value), x.value.shape(), {}, capacityOf))
    return x;
  Operand result = rearrange(lengths.builder(), x, [&](Value y) { return lengths.fitted(y); });
  if (x.integerSum) result.integerSum = lengths.fitted(x.integerSum);
  return result;
}

}  // namespace

Results VaryingCall::plainWith(int index, Operand input) const {
  Operands inputs = operands();
  inputs[index] = std::move(input);
  return plain(std::move(inputs));
}

Extents VaryingCall::extentsFrom(int index) const {
  Extents extents;
  if (lengths.followsLengths(input(index))) {
    const std::optional<Extents> elements = lengths.contentsOf(input(index));
    for (const Quantity element : *elements) extents.push_back(asExtent(element));
  } else {
    for (const int64_t value : knownIntegers(index))
      extents.push_back(lengths.fixed(std::clamp(value, -farthestExtent, farthestExtent)));
  }
  return extents;
}

Operand VaryingCall::moved(const std::function<Value(Value)>& move) const {
  return rearrange(builder(), operand(0), move);
}

}  // namespace varying

Results importOperator(const Operator& plain, const Call& call) {
  const LengthBuilder lengths(call.builder());
  if (!lengths.quantities().hasLengths()) return plain.import(call);
  bool varies = false;
  bool followsLengths = false;
  for (const Operand& input : call.operands()) {
    for (const Value x : input.sequence.value_or(Values{input.value})) {
      varies = varies || lengths.varies(x);
      followsLengths = followsLengths || lengths.followsLengths(x);
    }
  }
  const auto rule = varying::ruleFor(plain.name);
  if (varies && !rule) unsupported("it cannot take an input whose length varies; fix the length with --dim SYMBOL=N");
  Results results = rule && (varies || followsLengths) ? rule({call, plain}) : plain.import(call);
  for (Operand& result : results.operands) result = varying::fitted(lengths, result);
  return results;
}

}  // namespace ingot::onnx
