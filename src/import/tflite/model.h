// A verified TFLite file, in which every tensor, buffer and operator code that is referred to exists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/tflite/encoding.h"
#include "import/tflite/schema_generated.h"
#include "support/bytes.h"

namespace ingot::tflite {

struct TensorInfo {
  std::string name;
  Shape shape;
  Shape signature;   ///< Empty, or the shape with -1 for the open dimensions.
  SharedBytes data;  ///< Empty unless it is a constant.
  const schema::Tensor* stored = nullptr;
  std::optional<Encoding> supportedEncoding;

  /// Refuses a kind of element that no graph can hold.
  const Encoding& encoding() const;
};

struct Operator {
  std::string name;
  std::vector<int> inputs;  ///< -1 for one that is omitted.
  std::vector<int> outputs;
  std::vector<int> intermediates;
  const schema::Operator* stored = nullptr;
};

struct Subgraph {
  std::vector<TensorInfo> tensors;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Operator> operators;
};

struct Model {
  SharedBytes file;
  std::vector<Subgraph> subgraphs;  ///< The first is the model itself.

  /// If so, variables must be passed through branches and loop bodies.
  bool bodiesAssignVariables = false;

  const Subgraph& subgraph(int index) const;
};

Model readModel(SharedBytes file);

/// An absent vector is empty.
template <typename Element>
Dims toDims(const flatbuffers::Vector<Element>* vector) {
  return vector ? Dims(vector->begin(), vector->end()) : Dims();
}

}  // namespace ingot::tflite
