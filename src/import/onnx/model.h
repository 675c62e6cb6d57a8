// The parts of an ONNX file that decide what it computes. Text and tensors are views of the file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/types.h"

namespace ingot::onnx {

struct GraphProto;

/// An encoded tensor, for a `TensorReader`.
struct TensorProto {
  std::string_view name;
  std::string_view message;
  bool sparse = false;
};

struct AttributeProto {
  std::string_view name;
  /// In a function: the attribute of the call that this one stands for.
  std::string_view reference;
  /// A single value is a list of one.
  Dims integers;
  std::vector<double> reals;
  std::vector<std::string_view> texts;
  std::optional<TensorProto> tensor;
  std::shared_ptr<const GraphProto> graph;
};

using Attributes = std::map<std::string_view, const AttributeProto*>;

struct NodeProto {
  std::string_view name;
  std::string_view type;
  std::string_view domain;  ///< Empty for ONNX's own.
  std::string_view overload;
  /// An empty name marks one that is left out.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
  /// The positions, in order, of the named outputs that no node reads and that are no output of the graph.
  std::vector<size_t> unreadOutputs;
  /// Whether every way from it to an output of its graph leads through a QuantizeLinear.
  bool isQuantizedLater = false;

  bool isOutputRead(size_t index) const {
    return index < outputs.size() && !outputs[index].empty() && !std::ranges::binary_search(unreadOutputs, index);
  }
};

struct DimensionProto {
  std::optional<int64_t> extent;
  std::string_view symbol;
};

struct PortProto {
  std::string_view name;
  bool isTensor = false;
  int64_t elementType = 0;
  std::optional<std::vector<DimensionProto>> shape;
};

struct GraphProto {
  std::vector<PortProto> inputs;
  std::vector<PortProto> outputs;
  std::vector<PortProto> valueInfo;
  std::vector<TensorProto> initializers;
  /// Those that the outputs need, each after the ones that it uses.
  std::vector<NodeProto> nodes;
  /// The names that it takes from enclosing graphs.
  std::vector<std::string_view> captures;
};

/// Versions by domain.
using Opsets = std::map<std::string_view, int64_t>;
/// Of ONNX's own domain, the last that Ingot knows.
constexpr int64_t newestOpset = 29;

struct FunctionProto {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  Opsets opsets;
  std::vector<AttributeProto> defaults;
  GraphProto body;
};

struct ModelProto {
  Opsets opsets;
  GraphProto graph;
  std::vector<FunctionProto> functions;
  std::string_view producer;
};

/// Of ONNX's own domain; zero for a model that uses only others. Refuses a model that names none at all.
int64_t checkedOpset(const ModelProto& model);

/// Its own name, or else that of an output.
std::string_view nameOf(const NodeProto& node);
/// With the domain, unless that is ONNX's own.
std::string operatorNameOf(const NodeProto& node);
/// "node 'conv1' (Conv)"
std::string describe(const NodeProto& node);

/// Visits a node and those in its subgraphs.
void visitNodes(const NodeProto& node, const std::function<void(const NodeProto&)>& visit);

}  // namespace ingot::onnx
