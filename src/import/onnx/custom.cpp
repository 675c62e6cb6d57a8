#include "import/onnx/custom.h"

#include "import/onnx/call.h"

namespace ingot::onnx {
namespace {

OperatorNames namesOfOperator(const NodeProto& node) { return {operatorNameOf(node), std::string(node.type)}; }

bool isFixed(const DimensionProto& dimension) { return dimension.extent && *dimension.extent >= 0; }

/// Notes the extents of the declaration's symbols, and tells whether the rest of it agrees with the shape.
bool matchDeclaration(const PortProto& port, const Shape& shape, std::map<std::string_view, int64_t>& symbols) {
  if (!port.shape) return true;
  if (port.shape->size() != shape.size()) return false;
  bool agrees = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const DimensionProto& dimension = (*port.shape)[axis];
    if (isFixed(dimension)) agrees = agrees && *dimension.extent == shape[axis];
    if (!dimension.symbol.empty() && dimension.symbol != "?") symbols[dimension.symbol] = shape[axis];
  }
  return agrees;
}

CustomAttribute convertAttribute(const Call& call, std::string_view name, const AttributeProto& proto,
                                 AttributeBudget& budget) {
  if (proto.graph) unsupported("its attribute '{}' is a graph, which a C function cannot take", name);
  if (!proto.texts.empty()) {
    size_t bytes = 0;
    for (const std::string_view text : proto.texts) bytes += text.size() + 1;
    budget.spend(name.size() + bytes);
    return {std::string(name), std::vector<std::string>(proto.texts.begin(), proto.texts.end())};
  }
  const Tensor numbers = proto.tensor ? call.tensor(name)
                         : !proto.reals.empty()
                             ? Tensor::ofReals({DType::F32, {std::ssize(proto.reals)}}, proto.reals)
                             : Tensor::ofIntegers({DType::I64, {std::ssize(proto.integers)}}, proto.integers);
  budget.spend(name.size() + numbers.elements());
  return {std::string(name), numbers};
}

}  // namespace

CustomNodes::CustomNodes(const ModelProto& model, const CustomBindings& options, const Quantizations& quantizations)
    : options_(&options), quantizations_(&quantizations) {
  if (options.functions.empty()) return;
  findNodes({&model.graph, /*inFunction=*/false});
  for (const FunctionProto& function : model.functions) findNodes({&function.body, /*inFunction=*/true});
}

void CustomNodes::findNodes(const Home& home) {
  const GraphProto& graph = *home.graph;
  for (const auto* ports : {&graph.inputs, &graph.outputs, &graph.valueInfo}) {
    for (const PortProto& port : *ports) {
      if (port.isTensor && port.shape) declarations_.emplace(std::pair(&graph, port.name), &port);
    }
  }
  for (const NodeProto& node : graph.nodes) {
    if (boundFunction(*options_, namesOfOperator(node))) homes_.emplace(&node, home);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) findNodes({attribute.graph.get(), home.inFunction});
    }
  }
}

void CustomNodes::learnInput(const PortProto& port, const Shape& shape) {
  if (!matchDeclaration(port, shape, symbols_)) reshaped_ = true;
}

const PortProto* CustomNodes::declarationOf(const NodeProto& node, std::string_view tensor) const {
  const auto found = declarations_.find({homes_.at(&node).graph, tensor});
  return found == declarations_.end() ? nullptr : found->second;
}

TensorType CustomNodes::declaredType(const Call& call, std::string_view tensor) const {
  const NodeProto& node = call.node();
  const PortProto* port = declarationOf(node, tensor);
  if (!port) refuseUntypedResult(tensor, "the model declares no shape for it");

  Symbols symbols = symbols_;
  bool isStale = reshaped_;
  for (int i = 0; i < call.inputCount(); ++i) {
    const PortProto* input = call.hasInput(i) ? declarationOf(node, node.inputs[i]) : nullptr;
    if (input && !matchDeclaration(*input, call.input(i).shape(), symbols)) isStale = true;
  }
  if (isStale) refuseUntypedResult(tensor, "the model declares it for inputs of other shapes");

  TensorType type{dtypeOfCode(port->elementType)};
  for (const DimensionProto& dimension : *port->shape) {
    if (!isFixed(dimension) && !symbols.contains(dimension.symbol)) {
      refuseUntypedResult(tensor, fmt::format("its dimension {} is open", type.rank()));
    }
    type.shape.push_back(isFixed(dimension) ? *dimension.extent : symbols.at(dimension.symbol));
  }
  return type;
}

CustomScales CustomNodes::scalesOf(const NodeProto& node, std::string_view tensor) const {
  const auto found = quantizations_->find(tensor);
  if (homes_.at(&node).inFunction || found == quantizations_->end()) return {};
  return {{static_cast<float>(found->second.scale)}, {found->second.zeroPoint}};
}

Operands CustomNodes::import(const Call& call, const Attributes& attributes) const {
  const NodeProto& node = call.node();
  const OperatorNames names = namesOfOperator(node);
  CustomCall custom{.type = names.plain, .function = *boundFunction(*options_, names)};

  Values inputs;
  for (int i = 0; i < call.inputCount(); ++i) {
    inputs.push_back(call.optionalInput(i));
    custom.inputs.push_back({.quantization = scalesOf(node, node.inputs[i])});
  }
  const std::vector<std::string> results(node.outputs.begin(), node.outputs.end());
  for (size_t i = 0; i < results.size(); ++i) {
    // One that the model leaves out has no elements.
    std::optional<TensorType> type =
        results[i].empty() ? Tensor().type() : givenResultType(*options_, names, results, i, inputs);
    custom.results.push_back({type ? *type : declaredType(call, results[i]), scalesOf(node, results[i])});
  }
  AttributeBudget budget;
  for (const auto& [name, proto] : attributes)
    custom.attributes.push_back(convertAttribute(call, name, *proto, budget));
  return Results(addCustomCall(call.builder(), std::move(custom), inputs)).operands;
}

}  // namespace ingot::onnx
