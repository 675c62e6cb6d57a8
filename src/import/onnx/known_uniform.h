#pragma once

#include <optional>

#include "graph/builder.h"

namespace ingot::onnx {

/// The value of all the elements, if it is known when compiling.
inline std::optional<Scalar> knownUniform(GraphBuilder& builder, Value x) {
  const std::optional<Tensor> contents = builder.evaluate(x);
  return contents ? contents->uniformValue() : std::nullopt;
}

}  // namespace ingot::onnx
