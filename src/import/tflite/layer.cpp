#include "import/tflite/layer.h"

#include "import/axes.h"

namespace ingot::tflite {

Layer::Layer(const Operation& op, const LayerKind& kind, Activation activation)
    : op_(op),
      kind_(kind),
      activation_(activation),
      input_(op.encoding(kind.input)),
      weights_((isFloat(input_.dtype) ? floatWeights : quantizedWeights)(op, 1, kind.channelAxis)) {
  if (!isFloat(input_.dtype)) {
    if (sizeOf(input_.dtype) > 2) unsupported("an input of {} is not supported", nameOf(input_.dtype));
    largestSum_ = largestSumOfProducts(op.builder, input_.largestCentered(),
                                       {filter(), weights_.zeroPoint, kind.channelAxis, kind.batchAxes});
  }
  if (!op.has(kind.bias)) return;
  const Value bias = isFloat(input_.dtype) ? op.realInput(kind.bias) : op.input(kind.bias);
  if (!isFloat(input_.dtype) && !isInteger(bias.dtype())) unsupported("a quantised layer has a float bias");
  bias_ = op.builder.reshape(bias, {filter().shape()[wrapAxis(kind.channelAxis, filter().rank())]});
}

Product Layer::product() const {
  if (isFloat(input_.dtype)) return weights_.product();
  return weights_.product(roundsOnce() ? DType::I64 : accumulatorFor(largestSum_), input_.zeroPoint());
}

bool Layer::roundsOnce() const {
  const bool narrowed =
      bias_ ? kind_.biasNarrowsSum && bias_.dtype() == DType::I32 : kind_.sumType == schema::ElementType::INT32;
  return input_.dtype == DType::I16 && !narrowed;
}

Value Layer::finish(Value sums) const {
  GraphBuilder& builder = op_.builder;
  if (!isFloat(input_.dtype)) {
    return requantize(builder, {sums, largestSum_, roundsOnce()}, bias_, outputScales(),
                      activatedRange(op_.outputEncoding(), activation_));
  }
  Value real = applyScales(builder, sums, weights_);
  if (bias_) real = builder.map(std::plus<Expr>(), real, bias_);
  return builder.cast(builder.map([&](const Expr& x) { return activate(x, activation_); }, real), input_.dtype);
}

/// The reference multiplies per-channel scales in double, and others in float.
std::vector<double> Layer::outputScales() const {
  const bool perChannel = weights_.scales.size() > 1 || (kind_.alwaysPerChannel && input_.dtype != DType::U8);
  std::vector<double> scales;
  for (const float scale : weights_.scales) {
    const double product = perChannel ? double{input_.scale()} * scale : input_.scale() * scale;
    scales.push_back(product / op_.outputEncoding().scale());
  }
  return scales;
}

}  // namespace ingot::tflite
