#include "import/tflite/weights.h"

#include "import/axes.h"

namespace ingot::tflite {
namespace {

bool scalesFollow(const Encoding& encoding, int channelAxis) {
  return !encoding.perChannel() || encoding.axis == channelAxis;
}

/// Dynamic-range weights are symmetric int8, which early converters labelled uint8.
Value signedWeights(GraphBuilder& builder, Value stored) {
  return stored.dtype() == DType::U8 ? builder.cast(stored, DType::I8) : stored;
}

}  // namespace

Weights quantizedWeights(const Operation& op, int input, int channelAxis) {
  const Value value = op.input(input);
  const Encoding& encoding = op.encoding(input);
  if (!isInteger(value.dtype()) || sizeOf(value.dtype()) > 2) {
    unsupported("quantised activations cannot be multiplied by {}", toString(value.type()));
  }
  const int64_t channels = value.shape()[wrapAxis(channelAxis, value.rank())];
  // TFLite does not read the axis, and shipped files leave it at 0; the number of scales decides.
  return {value, encoding.channelScales(channels), encoding.zeroPoint(), op.isSparse(input)};
}

Weights floatWeights(const Operation& op, int input, int channelAxis) {
  if (const std::optional<Operation> widen = op.producer(input, "DEQUANTIZE")) {
    const Value narrow = widen->input(0);
    const Encoding& encoding = widen->encoding(0);
    if (narrow.constant() && isFloat(narrow.dtype())) return {.value = narrow, .sparse = widen->isSparse(0)};
    if (narrow.constant() && encoding.quantized() && encoding.uniformZeroPoint() &&
        scalesFollow(encoding, channelAxis)) {
      return quantizedWeights(*widen, 0, channelAxis);
    }
  }
  if (isFloat(op.input(input).dtype())) return {.value = op.input(input), .sparse = op.isSparse(input)};

  Weights weights = quantizedWeights(op, input, channelAxis);
  weights.value = signedWeights(op.builder, weights.value);
  weights.zeroPoint = 0;
  return weights;
}

Value realWeights(const Operation& op, int input) {
  Encoding symmetric = op.encoding(input);
  symmetric.zeroPoints.clear();
  return dequantize(op.builder, signedWeights(op.builder, op.input(input)), symmetric);
}

Value applyScales(GraphBuilder& builder, Value sums, const Weights& weights) {
  if (weights.scales.empty()) return sums;
  const std::vector<double> scales(weights.scales.begin(), weights.scales.end());
  return builder.map(std::multiplies<Expr>(), sums, constantReals(builder, sums.dtype(), scales));
}

Value multiplyRows(GraphBuilder& builder, Value x, Value weights, const Product& product) {
  if (weights.rank() != 2 || x.rank() < 2 || x.shape().back() != weights.shape()[1]) {
    invalid("weights of {} do not suit an input of {}", toString(weights.type()), toString(x.type()));
  }
  return builder.matmul(x, builder.transpose(weights, {1, 0}), product);
}

IntegerSums multiplyRows(GraphBuilder& builder, Value x, const Encoding& encoding, Value weights) {
  if (weights.rank() != 2 || !isInteger(weights.dtype()))
    invalid("weights of {} do not suit an input of {}", toString(weights.type()), toString(x.type()));
  const double largest =
      largestSumOfProducts(builder, encoding.largestCentered(), {.stored = weights, .channelAxis = 0});
  const bool roundOnce = encoding.dtype == DType::I16;
  const Product product{roundOnce ? DType::I64 : accumulatorFor(largest), encoding.zeroPoint()};
  return {multiplyRows(builder, x, weights, product), largest, roundOnce};
}

Value multiplyRows(GraphBuilder& builder, Value x, const Weights& weights) {
  return applyScales(builder, multiplyRows(builder, x, weights.value, weights.product()), weights);
}

}  // namespace ingot::tflite
