#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

Value negativeLogLikelihood(const Call& call, Value logProbabilities) {
  GraphBuilder& builder = call.builder();
  const Value scores = channelsLast(builder, logProbabilities);
  const Value labels = builder.cast(call.input(1), DType::I64);
  const Value counted = builder.map(
      [&](Expr label) {
        return call.has("ignore_index") ? ~equal(label, call.integer("ignore_index")) : equal(label, label);
      },
      labels);
  const Value classes = builder.map([](Expr counts, Expr label) { return select(counts, label, 0); }, counted, labels);
  const Value classWeights = call.hasInput(2) ? builder.gather(widen(builder, call.input(2)), classes, 0)
                                              : builder.constant(Scalar::ofInteger(scores.dtype(), 1));
  const Value weights =
      builder.map([](Expr counts, Expr weight) { return select(counts, weight, 0); }, counted, classWeights);
  Value loss = builder.map([](Expr counts, Expr score, Expr weight) { return select(counts, -score * weight, 0); },
                           counted, builder.gather(scores, classes, scores.rank() - 1, scores.rank() - 1), weights);

  const auto total = [&](Value x) {
    return builder.reshape(builder.reduce(x, Combiner::Add, axisRange(0, x.rank())), {});
  };
  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction != "none") loss = total(loss);
  if (reduction == "mean") loss = builder.map(std::divides(), loss, total(weights));
  return builder.cast(loss, call.input(0).dtype());
}

Results negativeLogLikelihoodLoss(const Call& call) {
  return negativeLogLikelihood(call, widen(call.builder(), call.inputOfMinimumRank(0, 2)));
}

Results softmaxCrossEntropyLoss(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value logProbabilities = builder.softmax(widen(builder, call.inputOfMinimumRank(0, 2)), 1, true);
  return Values{negativeLogLikelihood(call, logProbabilities), builder.cast(logProbabilities, call.input(0).dtype())};
}

constexpr Operator lossTable[] = {
    {"NegativeLogLikelihoodLoss", negativeLogLikelihoodLoss, "ignore_index reduction"},
    {"SoftmaxCrossEntropyLoss", softmaxCrossEntropyLoss, "ignore_index reduction"},
};

}  // namespace

OperatorTable lossOperators() { return lossTable; }

}  // namespace ingot::onnx
