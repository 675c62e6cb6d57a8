// Lets a model's first layer read raw pixels, with their mean and deviation folded into its constants.
#pragma once

#include "graph/builder.h"
#include "ingot/port_options.h"

namespace ingot {

struct Pixels {
  Value stored;
  /// Of no account unless the options have a number for each channel.
  int channelAxis = 0;
  /// Both lists are equally long.
  PixelOptions options;
  /// How the model expects the real numbers.
  std::optional<Quantization> quantization;
  DType expected = DType::F32;
};

/// What a convolution or a matrix product would give for the normalised pixels and `filter`; null if it cannot read
/// them. With `readsFloats`, a float layer gets them as whole numbers in float32.
Value productOfPixels(GraphBuilder& builder, const Node& product, Value filter, const Pixels& pixels, bool readsFloats);

}  // namespace ingot
