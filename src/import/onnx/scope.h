#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "import/expansion.h"
#include "import/onnx/custom.h"
#include "import/onnx/model.h"
#include "import/onnx/operand.h"
#include "import/onnx/tensor_reader.h"
#include "support/error.h"

namespace ingot::onnx {

/// What all the scopes of a model share.
class ModelContext {
 public:
  ModelContext(const ModelProto& model, TensorReader tensorReader);

  /// Null unless the node calls one of the model's own functions.
  const FunctionProto* functionFor(const NodeProto& node) const;
  void addNote(std::string note);

  const GraphProto& mainGraph;
  const std::string_view producer;
  TensorReader tensors;
  CustomNodes custom;
  Expansion expansion;
  std::vector<std::string> notes;

 private:
  void addToExpansion(const GraphProto& graph, const std::string& description);

  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const FunctionProto*> functions_;
};

/// The names of one graph or function call, and the builder that its nodes go to.
class Scope {
 public:
  Scope(ModelContext& model, GraphBuilder& builder, const Opsets& opsets)
      : model_(model), builder_(builder), opsets_(&opsets) {}

  ModelContext& model() const { return model_; }
  GraphBuilder& builder() const { return builder_; }
  /// Of ONNX's own domain. A model that uses only other domains need not name one, and gets the newest.
  int64_t opset() const;

  void define(std::string_view name, Operand operand);
  /// One that Ingot cannot represent is refused only when it is used.
  void defineInitializers(const GraphProto& graph);
  bool defines(std::string_view name) const { return operands_.contains(name); }
  const Operand& find(std::string_view name) const;

  /// False only where a name of the main graph is nothing but an output of the model.
  bool feedsOtherNodes(std::string_view name) const;

  /// Defines the node's outputs.
  void importNode(const NodeProto& node);
  /// Gives the outputs of a graph that sees this scope's names.
  Operands importSubgraph(const GraphProto& graph, GraphBuilder& builder, const Operands& inputs) const;

 private:
  Operands importBody(const GraphProto& graph, const Operands& inputs);
  Operands callFunction(const FunctionProto& function, Attributes attributes, Operands inputs) const;
  Attributes attributesOf(const NodeProto& node) const;
  Scope enter(GraphBuilder& builder) const;

  ModelContext& model_;
  GraphBuilder& builder_;
  const Opsets* opsets_;
  const Scope* enclosing_ = nullptr;
  int depth_ = 0;
  Attributes callAttributes_;  ///< Those of the innermost function call.
  std::unordered_map<std::string_view, Operand> operands_;
  std::unordered_map<std::string_view, Error> refusals_;
};

}  // namespace ingot::onnx
