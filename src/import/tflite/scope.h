#pragma once

#include <string>
#include <vector>

#include "graph/builder.h"
#include "import/expansion.h"
#include "import/import.h"
#include "import/tflite/model.h"
#include "import/tflite/variables.h"
#include "import/unsupported_operators.h"

namespace ingot::tflite {

/// What a tensor stands for: a value, or the handle of a resource variable.
struct Binding {
  Value value;
  std::string variable;

  Binding(Value value = {}) : value(value) {}
  explicit Binding(std::string variable) : variable(std::move(variable)) {}

  bool bound() const { return value || !variable.empty(); }
  /// Refuses a handle.
  Value tensor() const;
};

using Bindings = std::vector<Binding>;

/// Where a subgraph is imported to.
struct Context {
  const Model& model;
  const CustomBindings& customOperators;
  GraphBuilder& builder;
  Variables& variables;
  UnsupportedOperators& unsupportedOperators;
  Expansion& expansion;
  bool initializing = false;  ///< Within CALL_ONCE, where an assignment gives a variable's first value.

  Context inside(GraphBuilder& body, Variables& bodyVariables) const {
    return {model, customOperators, body, bodyVariables, unsupportedOperators, expansion, initializing};
  }
};

/// Gives the subgraph's outputs. An unsupported operator is recorded and replaced by zeros, so that the rest are seen.
Bindings importSubgraph(const Context& context, int index, const Bindings& arguments);

/// One import of a subgraph, with what its tensors stand for so far.
class Scope {
 public:
  const Context context;
  const Subgraph& subgraph;

  Scope(const Context& outer, int index);

  Bindings run(const Bindings& arguments);

  bool hasValue(int tensor) const;
  Binding lookUp(int tensor);
  /// Null unless an operator that was imported computes the tensor.
  const Operator* producerOf(int tensor) const { return producers_[tensor]; }
  /// The contents of a variable tensor. Unless something has given it a value it is a state, of `shape` if it is new.
  Value state(int tensor, const Shape& shape);
  void updateState(int tensor, Value next);

 private:
  std::string variableName(int tensor) const;
  void bind(int tensor, Binding binding);
  std::string nodeName(const Operator& op) const;
  void convert(const Operator& op);
  void convertOrReplace(const Operator& op);

  int index_;
  Bindings bindings_;
  std::vector<const Operator*> producers_;
};

}  // namespace ingot::tflite
