#include "import/onnx/scores.h"

#include <numbers>

#include "import/axes.h"
#include "import/onnx/labels.h"

namespace ingot::onnx {
namespace {

/// With Winitzki's approximation of the inverse error function, by which ONNX's reference defines it.
Expr probit(const Expr& probability) {
  constexpr double shape = 0.147;
  const Expr x = probability * 2 - 1;
  const Expr logarithm = log((1 - x) * (1 + x));
  const Expr middle = logarithm * 0.5 + 2 / (std::numbers::pi * shape);
  const Expr size = sqrt(max(sqrt(middle * middle - logarithm / shape) - middle, 0)) * std::numbers::sqrt2;
  return select(x < 0, -size, size);
}

Value softmaxOfNonZero(GraphBuilder& builder, Value scores) {
  const auto isZero = [](const Expr& x) { return abs(x) <= 1e-7; };
  const Value others = builder.map([&](Expr x) { return select(isZero(x), Scalar::lowest(x.dtype()), x); }, scores);
  return builder.map([&](Expr x, Expr share) { return select(isZero(x), 0, share); }, scores,
                     builder.softmax(others, 1));
}

Expr positionOfHighest(std::span<const Expr> scores) {
  Expr highest = scores[0];
  Expr position = Scalar::ofInteger(DType::I32, 0);
  for (int i = 1; i < std::ssize(scores); ++i) {
    const Expr isHigher = scores[i] > highest;
    position = select(isHigher, i, position);
    highest = select(isHigher, scores[i], highest);
  }
  return position;
}

Operand labelsAt(GraphBuilder& builder, const Operand& labels, Value indices) {
  const Tensor& list = *labels.value.constant();
  const bool countsUp = list.integers() == identityPermutation(static_cast<int>(list.elements()));
  const auto label = [&](Expr i) { return countsUp ? cast(DType::I64, i) : lookup(list, cast(DType::I32, i)); };
  Operand chosen = builder.map(label, builder.reshape(indices, {indices.shape()[0]}));
  chosen.labels = labels.labels;
  return chosen;
}

}  // namespace

Value featureRows(const Call& call, DType dtype) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  return builder.cast(x.rank() == 1 ? insertAxis(builder, x, 0) : call.inputOfRank(0, 2), dtype);
}

Value realsOfShape(const Call& call, std::string_view name, const Shape& shape) {
  const std::vector<double> values = call.reals(name);
  if (std::ssize(values) != elementCount(shape))
    invalid("attribute '{}' has {} values, but must fill {}", name, values.size(), toString(shape));
  return call.builder().constant(Tensor::ofReals({DType::F32, shape}, values));
}

PostTransform postTransformOf(const Call& call) {
  const std::initializer_list<std::string_view> names = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  return static_cast<PostTransform>(std::ranges::find(names, call.choice("post_transform", names)) - names.begin());
}

Value transformScores(GraphBuilder& builder, Value scores, PostTransform transform) {
  switch (transform) {
    case PostTransform::Softmax: return builder.softmax(scores, 1);
    case PostTransform::Logistic: return builder.map(ingot::sigmoid, scores);
    case PostTransform::SoftmaxZero: return softmaxOfNonZero(builder, scores);
    case PostTransform::Probit: return builder.map(probit, scores);
    default: return scores;
  }
}

Operand classLabelsOf(const Call& call, std::string_view integerAttribute) {
  const std::vector<std::string_view> strings = call.texts("classlabels_strings");
  const Dims integers = call.integers(integerAttribute);
  if (strings.empty() == integers.empty()) invalid("it needs either classlabels_strings or {}", integerAttribute);
  if (strings.empty()) return constantIntegers(call.builder(), DType::I64, integers);
  return constantStrings(call.builder(), strings, {std::ssize(strings)});
}

Operand bestLabels(GraphBuilder& builder, const Operand& labels, Value scores) {
  // So few are fastest as one formula.
  constexpr int64_t fewClasses = 16;
  const int64_t classes = scores.shape()[1];
  if (classes > fewClasses) return labelsAt(builder, labels, builder.topK(scores, 1, 1, true).second);
  Values columns;
  for (int64_t i = 0; i < classes; ++i) columns.push_back(builder.sliceAxis(scores, 1, i, 1));
  return labelsAt(builder, labels, builder.mapAll(columns, positionOfHighest));
}

Results decideBetweenTwo(const Call& call, const Operand& labels, Value score, bool isProbability) {
  GraphBuilder& builder = call.builder();
  const Value isSecond = builder.map([&](Expr x) { return x > (isProbability ? 0.5 : 0); }, score);
  const Value first = builder.map([&](Expr x) { return isProbability ? 1 - x : -x; }, score);
  const Value scores = transformScores(builder, builder.concat({first, score}, 1), postTransformOf(call));
  return Operands{labelsAt(builder, labels, isSecond), builder.cast(scores, DType::F32)};
}

}  // namespace ingot::onnx
