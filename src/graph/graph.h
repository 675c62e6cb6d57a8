#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/ops.h"
#include "ingot/lengths.h"
#include "ingot/streams.h"

namespace ingot {

struct Node;
struct TensorName;

/// One result of a node; valid while the node's graph lives.
struct Value {
  const Node* node = nullptr;
  int index = 0;

  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return type().rank(); }
  /// Null unless the node is a `Constant` whose values are known, and so not sealed.
  const Tensor* constant() const;
  /// The same, sealed or not: for what only moves or packs the values, whatever they are.
  const Tensor* stored() const;

  explicit operator bool() const { return node != nullptr; }
  bool operator==(const Value&) const = default;
};

struct Node {
  int id = 0;  ///< Its position in the graph.
  Op op;
  std::vector<Value> operands;
  std::vector<TensorType> results;
  /// The names of the model's nodes that this one computes.
  std::vector<std::string> sources;

  Value result(int index = 0) const { return {this, index}; }
  std::vector<Value> allResults() const;

  template <typename Primitive>
  const Primitive* as() const {
    return std::get_if<Primitive>(&op);
  }
  template <typename... Primitives>
  bool isAnyOf() const {
    return (as<Primitives>() || ...);
  }
  /// Whether its result is elements of its one operand, found by strides alone.
  bool isRearrangement() const { return isAnyOf<op::Reshape, op::Transpose, op::Slice, op::Broadcast>(); }
};

inline const TensorType& Value::type() const { return node->results[index]; }

inline const Tensor* Value::stored() const {
  const auto* constant = node->as<op::Constant>();
  return constant ? &constant->value : nullptr;
}

inline const Tensor* Value::constant() const { return stored() && !stored()->seal() ? stored() : nullptr; }

/// real = scale * (stored - zeroPoint). It informs the bundle's user, and has no effect on the computation.
struct Quantization {
  double scale = 1;
  int64_t zeroPoint = 0;
  /// Where a real that lies halfway between two steps goes: to the even one in ONNX, and away from zero in TFLite.
  bool tiesToEven = true;

  bool operator==(const Quantization&) const = default;
};

/// An input or output, under the model's own name.
struct Port {
  std::string name;
  Value value;
  std::optional<Quantization> quantization;
  /// It informs the bundle's user, as the quantisation does.
  std::vector<VaryingAxis> varying;
  std::optional<Streaming> streaming;
};

/// A tensor that outlives an inference: `current`, an `Input` node, is `initial` at first and the last `next` later.
struct State {
  std::string name;
  Value current;
  Value next;
  Tensor initial;
  std::vector<VaryingAxis> varying;
};

/// Nodes in static single assignment, each after its operands. A graph is made by a `GraphBuilder` and never changed:
/// a pass builds a new one, which shares the nodes before the first change. A body refers to nothing outside itself,
/// and has no state.
struct Graph {
  std::vector<std::shared_ptr<const Node>> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
  /// By node and result, as far as any has one: see tensor_names.h. Nothing that is computed depends on them.
  std::vector<std::vector<std::shared_ptr<const TensorName>>> names;
};

/// The multiply-accumulates of convolutions and matrix products. A loop counts in full, and `If` as its dearer branch.
int64_t countMacs(const Node& node);
int64_t countMacs(const Graph& graph);

}  // namespace ingot

template <>
struct std::hash<ingot::Value> {
  size_t operator()(const ingot::Value& value) const noexcept {
    return std::hash<const ingot::Node*>()(value.node) + value.index;
  }
};
