#include "import/onnx/scope.h"

#include <algorithm>

#include "graph/tensor_names.h"
#include "import/onnx/call.h"
#include "import/onnx/labels.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/node_order.h"
#include "import/onnx/operator_table.h"
#include "support/folding_budget.h"
#include "support/limits.h"

namespace ingot::onnx {

ModelContext::ModelContext(const ModelProto& model, TensorReader tensorReader)
    : mainGraph(model.graph), producer(model.producer), tensors(std::move(tensorReader)) {
  for (const FunctionProto& function : model.functions) {
    if (!functions_.emplace(std::tuple(function.domain, function.name, function.overload), &function).second) {
      invalid("function '{}' is defined twice", function.name);
    }
  }
  addToExpansion(mainGraph, "the graph");
}

void ModelContext::addToExpansion(const GraphProto& graph, const std::string& description) {
  expansion.addBody(&graph, description, [&] {
    for (const NodeProto& node : graph.nodes) {
      expansion.addNode();
      if (const FunctionProto* function = functionFor(node)) {
        addToExpansion(function->body, fmt::format("function '{}'", function->name));
      }
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.graph) addToExpansion(*attribute.graph, "a subgraph");
      }
    }
  });
}

const FunctionProto* ModelContext::functionFor(const NodeProto& node) const {
  const auto found = functions_.find({node.domain, node.type, node.overload});
  return found == functions_.end() ? nullptr : found->second;
}

void ModelContext::addNote(std::string note) {
  if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
}

int64_t Scope::opset() const {
  const auto found = opsets_->find("");
  return found == opsets_->end() ? newestOpset : found->second;
}

void Scope::define(std::string_view name, Operand operand) {
  if (operand.sequence) FoldingBudget::spend(static_cast<double>(operand.sequence->size() * sizeof(Value)));
  operands_[name] = std::move(operand);
}

void Scope::defineInitializers(const GraphProto& graph) {
  for (const TensorProto& initializer : graph.initializers) {
    try {
      builder_.setSources({});
      if (std::optional<Operand> strings = readStrings(builder_, initializer)) {
        define(initializer.name, *std::move(strings));
        continue;
      }
      const auto [tensor, bits] = model_.tensors.read(initializer);
      Operand operand = builder_.constant(tensor);
      if (bits < 8) operand.narrowBits = bits;
      define(initializer.name, std::move(operand));
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Unsupported) throw;
      refusals_.emplace(initializer.name, error);
    }
  }
}

const Operand& Scope::find(std::string_view name) const {
  if (const auto found = operands_.find(name); found != operands_.end()) return found->second;
  if (const auto found = refusals_.find(name); found != refusals_.end()) throw Error(found->second);
  if (!enclosing_) invalid("tensor '{}' is not defined", name);
  return enclosing_->find(name);
}

bool Scope::feedsOtherNodes(std::string_view name) const {
  const auto uses = [&](const NodeProto& node) { return std::ranges::count(namesUsedBy(node), name) > 0; };
  return !name.empty() && (depth_ > 0 || std::ranges::any_of(model_.mainGraph.nodes, uses));
}

void Scope::importNode(const NodeProto& node) {
  model_.expansion.countImported();
  const FunctionProto* function = model_.functionFor(node);
  const Operator* known = findOperator(node.domain, node.type);
  const bool isBound = model_.custom.binds(node);
  if (!isBound && !function && !known) unsupported("{}", whyUnknown(node.domain, node.type));
  if (node.domain.empty() && !opsets_->contains("")) invalid("the model names no opset for ONNX's own operators");

  Operands inputs;
  for (const std::string_view name : node.inputs) inputs.push_back(name.empty() ? Operand() : find(name));
  builder_.setSources({std::string(nameOf(node).substr(0, limits::nodeNameBytes))});
  LengthBuilder(builder_).tracker().regroupings.clear();
  const Attributes attributes = attributesOf(node);
  if (!isBound && !function) {
    for (const auto& [name, attribute] : attributes) checkAttribute(name, known->attributes, opset());
  }
  const SharedLabels labels = isBound || function ? nullptr : labelsMovedBy(node, inputs);
  Operands outputs = isBound    ? model_.custom.import(Call(*this, node, attributes, std::move(inputs)), attributes)
                     : function ? callFunction(*function, attributes, std::move(inputs))
                                : importOperator(*known, Call(*this, node, attributes, std::move(inputs))).operands;

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (i >= outputs.size() || !outputs[i]) {
      if (node.isOutputRead(i)) invalid("it has no output {}", i);
      continue;
    }
    if (labels) outputs[i].labels = labels;
    define(node.outputs[i], outputs[i]);
    if (const Value value = outputs[i].value) builder().giveName(value, nameFor(value, std::string(node.outputs[i])));
  }
}

Operands Scope::importSubgraph(const GraphProto& graph, GraphBuilder& builder, const Operands& inputs) const {
  if (inputs.size() != graph.inputs.size()) {
    invalid("its subgraph has {} inputs, but is given {}", graph.inputs.size(), inputs.size());
  }
  Scope inner = enter(builder);
  inner.enclosing_ = this;
  return inner.importBody(graph, inputs);
}

Operands Scope::callFunction(const FunctionProto& function, Attributes attributes, Operands inputs) const {
  if (inputs.size() > function.body.inputs.size()) {
    invalid("the function has {} inputs, but is given {}", function.body.inputs.size(), inputs.size());
  }
  inputs.resize(function.body.inputs.size());
  for (const AttributeProto& fallback : function.defaults) attributes.emplace(fallback.name, &fallback);

  Scope inner = enter(builder_);
  if (function.opsets.contains("")) inner.opsets_ = &function.opsets;
  inner.callAttributes_ = std::move(attributes);
  return inner.importBody(function.body, inputs);
}

Scope Scope::enter(GraphBuilder& builder) const {
  // A graph that a function is given as an attribute is used deeper than `Expansion` saw it.
  if (depth_ == limits::nesting) overLimit("graphs and functions are nested more than {} deep", limits::nesting);
  Scope inner(model_, builder, *opsets_);
  inner.depth_ = depth_ + 1;
  inner.callAttributes_ = callAttributes_;
  return inner;
}

Operands Scope::importBody(const GraphProto& graph, const Operands& inputs) {
  model_.expansion.countImported();
  const int64_t primitivesBefore = builder_.nodeCount();
  defineInitializers(graph);
  for (size_t i = 0; i < inputs.size(); ++i) define(graph.inputs[i].name, inputs[i]);
  for (const NodeProto& node : graph.nodes) withContext(describe(node), [&] { importNode(node); });
  model_.expansion.foreseePrimitives(&graph, builder_.nodeCount() - primitivesBefore);
  Operands outputs;
  for (const PortProto& output : graph.outputs) outputs.push_back(find(output.name));
  return outputs;
}

Attributes Scope::attributesOf(const NodeProto& node) const {
  Attributes attributes;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes[attribute.name] = &attribute;
    } else if (callAttributes_.contains(attribute.reference)) {
      attributes[attribute.name] = callAttributes_.at(attribute.reference);
    }
  }
  return attributes;
}

}  // namespace ingot::onnx
