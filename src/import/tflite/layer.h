#pragma once

#include <vector>

#include "import/tflite/fused_activation.h"
#include "import/tflite/weights.h"

namespace ingot::tflite {

/// Where an operator keeps its operands, and how its reference kernel treats them. The filter is always input 1.
struct LayerKind {
  int input = 0;
  int bias = 2;
  int channelAxis = 0;  ///< The filter's axis of output channels.
  int batchAxes = 0;    ///< The filter's leading axes, each position of which has sums of its own.
  /// Whether a signed filter with one scale is treated as having one for each channel.
  bool alwaysPerChannel = true;
  /// Whether an int32 bias makes the sums of 16-bit activations round as 32-bit ones do.
  bool biasNarrowsSum = true;
  /// Says the same for a layer without a bias, if it is INT32.
  schema::ElementType sumType = schema::ElementType::FLOAT32;
};

/// The numbers of a convolution or matrix product in any format: what is summed, and how sums become outputs.
class Layer {
 public:
  Layer(const Operation& op, const LayerKind& kind, Activation activation);

  Value filter() const { return weights_.value; }
  Product product() const;
  Value finish(Value sums) const;

 private:
  bool roundsOnce() const;
  std::vector<double> outputScales() const;

  const Operation& op_;
  LayerKind kind_;
  Activation activation_;
  const Encoding& input_;
  Weights weights_;
  Value bias_;
  double largestSum_ = 0;  ///< Of an integer product.
};

}  // namespace ingot::tflite
