// The model's names for its intermediate tensors, which a debugger and an instrumented bundle show.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "graph/graph.h"

namespace ingot {

/// Says that a value has the elements of transpose(the model's tensor, axes), in that order.
struct TensorName {
  std::string text;
  Shape shape;  ///< The model's.
  Dims axes;
  std::optional<Quantization> quantization;

  /// Whether the elements are in the model's order.
  bool isInOrder() const;
  /// The shape in which they lie.
  Shape storedShape() const { return isInOrder() ? shape : permute(shape, axes); }
};

using SharedName = std::shared_ptr<const TensorName>;

/// For a value that is the model's tensor as it stands.
SharedName nameFor(Value value, std::string text, std::optional<Quantization> quantization = {});
/// Null if the value is none of the model's tensors.
SharedName modelNameOf(const Graph& graph, Value value);

}  // namespace ingot
