// A verified TFLite file, in which every tensor, buffer and operator code that is referred to exists.
#pragma once

#include <map>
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
  Shape signature;          ///< Empty, or the shape with -1 for the open dimensions.
  bool rankIsOpen = false;  ///< Its `shape` is then empty.
  SharedBytes data;         ///< Empty unless it is a constant.
  const schema::Tensor* stored = nullptr;
  std::optional<Encoding> supportedEncoding;

  /// Refuses a kind of element that no graph can hold.
  const Encoding& encoding() const;
  /// Of an element in the file. One of fewer than 8 takes a byte in the graph.
  int bits() const;
  bool isBfloat16() const { return stored->type() == schema::ElementType::BFLOAT16; }
};

struct Operator {
  std::string name;
  std::vector<int> inputs;  ///< -1 for one that is omitted.
  std::vector<int> outputs;
  std::vector<int> intermediates;
  const schema::Operator* stored = nullptr;
  SharedBytes customOptions;
  int version = 1;
};

struct Subgraph {
  std::vector<TensorInfo> tensors;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Operator> operators;
};

/// One of the functions that a model offers, with its own names for the subgraph's inputs and outputs.
struct Signature {
  std::string name;
  int subgraph = 0;
  std::map<std::string, int> inputs;
  std::map<std::string, int> outputs;
};

struct Model {
  SharedBytes file;
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
  Signature chosen;  ///< Its subgraph is the one that is compiled. It has no name if the file gives that one none.

  /// If so, variables must be passed through branches and loop bodies.
  bool bodiesAssignVariables = false;

  const Subgraph& subgraph(int index) const;
  const Subgraph& main() const { return subgraphs[chosen.subgraph]; }
};

/// `signature` names the one to compile; without it, the first subgraph is.
Model readModel(SharedBytes file, const std::string& signature);

/// That of the variable whose handle a VAR_HANDLE gives.
std::string variableNameOf(const schema::Operator& handle);

/// An absent vector is empty.
template <typename Element>
Dims toDims(const flatbuffers::Vector<Element>* vector) {
  return vector ? Dims(vector->begin(), vector->end()) : Dims();
}

}  // namespace ingot::tflite
