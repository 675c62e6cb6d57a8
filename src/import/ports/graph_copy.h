#pragma once

#include <functional>
#include <unordered_map>

#include "graph/builder.h"

namespace ingot {

/// Builds a graph like another, but for its ports. The caller adds and binds the inputs, and adds the outputs.
class GraphCopy : public GraphBuilder {
 public:
  explicit GraphCopy(const Graph& original) : original_(original) {}

  void bind(Value old, Value copy) { copies_[old] = copy; }
  Value of(Value old) const { return copies_.at(old); }
  void copyInput(const Port& input) { bind(input.value, addInput(input.name, input.value.type(), input.quantization)); }
  void copyOutput(const Port& output) { addOutput(output.name, of(output.value), output.quantization); }

  /// Copies the states and the live nodes. `replace` gives what stands for a node's result, or else null.
  void copyNodes(const std::function<Value(const Node&)>& replace);

 private:
  const Graph& original_;
  std::unordered_map<Value, Value> copies_;
};

}  // namespace ingot
