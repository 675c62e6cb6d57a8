#pragma once

#include <span>
#include <vector>

#include "import/tflite/operation.h"

namespace ingot::tflite {

/// A filter or matrix in the narrowest form that a product can take it in.
struct Weights {
  Value value;
  std::vector<float> scales;  ///< None for floats; otherwise one, or one for each output channel.
  int64_t zeroPoint = 0;
  bool sparse = false;

  Product product(DType accumulator = DType::F32, int64_t inputZero = 0) const {
    return {accumulator, inputZero, zeroPoint, sparse};
  }
};

/// For quantised activations. `channelAxis` is the axis of the output channels.
Weights quantizedWeights(const Operation& op, int input, int channelAxis);

/// For float activations: a constant that is stored as int8 or float16 stays so, even behind a DEQUANTIZE.
Weights floatWeights(const Operation& op, int input, int channelAxis);

/// For float activations, as float32.
Value realWeights(const Operation& op, int input);

/// Float sums of products with the weights, times the weights' scales along the last axis.
Value applyScales(GraphBuilder& builder, Value sums, const Weights& weights);

/// x[..., K] times the transpose of weights[N, K], as [..., N].
Value multiplyRows(GraphBuilder& builder, Value x, Value weights, const Product& product);
/// The same for quantised numbers. Those of 16 bits are summed and rounded as TFLite's 64-bit sums are.
IntegerSums multiplyRows(GraphBuilder& builder, Value x, const Encoding& encoding, Value weights);
/// The same in float32, with the scales applied.
Value multiplyRows(GraphBuilder& builder, Value x, const Weights& weights);

}  // namespace ingot::tflite
