#include "import/onnx/import_onnx.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "import/dialect.h"
#include "import/input_options.h"
#include "import/lengths/varying_ports.h"
#include "import/onnx/cut_graph.h"
#include "import/onnx/labels.h"
#include "import/onnx/model_reader.h"
#include "import/onnx/node_order.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/outline.h"
#include "import/onnx/scope.h"
#include "import/unsupported_operators.h"
#include "support/folding_budget.h"

namespace ingot {
namespace onnx {
namespace {

DeclaredInput declare(const PortProto& port) {
  if (!port.isTensor) unsupported("it is not a tensor");
  DeclaredInput input{std::string(port.name),
                      port.elementType == stringTypeCode ? DType::I64 : dtypeOfCode(port.elementType)};
  if (!port.shape) return input;
  input.dimensions.emplace();
  for (const DimensionProto& dimension : *port.shape) {
    // Some exporters write -1 or "?" for an open dimension.
    const bool open = !dimension.extent || *dimension.extent == -1;
    input.dimensions->push_back(
        {open ? std::nullopt : dimension.extent, std::string(dimension.symbol == "?" ? "" : dimension.symbol)});
  }
  return input;
}

/// Imports the main graph. It carries on past an unsupported node, so that one run reports them all.
class ModelImporter {
 public:
  ModelImporter(const ModelProto& model, TensorReader tensors)
      : model_(model),
        graph_(model.graph),
        context_(model, std::move(tensors)),
        scope_(context_, builder_, model.opsets) {
    builder_.setInterceptor(&tracker_);
  }

  ImportedModel run(ImportOptions options) && {
    dialect_ = options.dialect;
    builder_.setUpdatable(options.updatable);
    if (dialect_) dialect_->prepare(graph_, options, context_.notes);
    scope_.defineInitializers(graph_);
    findQuantizations();
    const std::vector<const PortProto*> ports = inputPorts(options);
    const std::vector<DeclaredInput> declared = declareInputs(ports);
    InputOptions inputOptions(options, declared, outputNames());
    Values inputs = inputOptions.addInputs(builder_, context_.notes);
    VaryingPorts varyingPorts(builder_, options);
    varyingPorts.declareInputs(declared, inputs);
    context_.custom = CustomNodes(model_, options.customOperators, quantizations_);
    for (size_t i = 0; i < ports.size(); ++i) {
      defineInput(*ports[i], inputs[i]);
      context_.custom.learnInput(*ports[i], inputs[i].shape());
    }

    for (const NodeProto& node : graph_.nodes) importNode(node);
    unsupported_.throwIfAny();

    for (const PortProto& port : graph_.outputs) {
      const Value value = withContext(fmt::format("output '{}'", port.name), [&] {
        return varyingPorts.prepareOutput(std::string(port.name), outputValue(port));
      });
      inputOptions.addOutput(builder_, std::string(port.name), value, quantizationOf(port.name));
      describePort(port);
    }
    varyingPorts.addOutputLengths();
    ImportedModel model{.graph = varyingPorts.finish(std::move(builder_).finish()),
                        .notes = std::move(context_.notes),
                        .labels = std::move(labels_)};
    for (const auto& [file, contents] : context_.tensors.externalFiles()) model.externalFiles.push_back(file);
    return model;
  }

 private:
  /// An input that has an initializer is a constant, unless an option gives it another value or makes it a state.
  std::vector<const PortProto*> inputPorts(const ImportOptions& options) const {
    std::unordered_set<std::string_view> constants;
    for (const TensorProto& initializer : graph_.initializers) constants.insert(initializer.name);
    for (const auto& [name, values] : options.inputValues) constants.erase(name);
    for (const auto& [input, output] : options.states) constants.erase(input);
    std::vector<const PortProto*> ports;
    for (const PortProto& port : graph_.inputs) {
      if (!constants.contains(port.name)) ports.push_back(&port);
    }
    return ports;
  }

  std::vector<DeclaredInput> declareInputs(const std::vector<const PortProto*>& ports) const {
    std::vector<DeclaredInput> inputs;
    for (const PortProto* port : ports) {
      inputs.push_back(withContext(fmt::format("input '{}'", port->name), [&] { return declare(*port); }));
      inputs.back().quantization = quantizationOf(port->name);
    }
    return inputs;
  }

  void defineInput(const PortProto& port, Operand input) {
    if (port.elementType == stringTypeCode)
      input.labels = withContext(fmt::format("input '{}'", port.name), [&] { return categoriesOf(graph_, port.name); });
    scope_.define(port.name, std::move(input));
    describePort(port);
  }

  /// Says how the bundle's port differs from the model's.
  void describePort(const PortProto& port) {
    const Operand& operand = scope_.find(port.name);
    if (const SharedLabels labels = operand.labels ? operand.labels : operand.columnLabels)
      labels_[std::string(port.name)] = *labels;
    if (port.elementType == bfloat16TypeCode)
      context_.addNote(fmt::format("'{}' is bfloat16 in the model, and float32 in the bundle", port.name));
  }

  std::vector<std::string> outputNames() const {
    if (graph_.outputs.empty()) invalid("the graph has no outputs");
    std::vector<std::string> names;
    for (const PortProto& port : graph_.outputs) names.emplace_back(port.name);
    return names;
  }

  Value outputValue(const PortProto& port) const {
    const Operand& operand = scope_.find(port.name);
    if (!operand.value) unsupported("it is not a tensor");
    if (operand.narrowBits) unsupported("{}-bit integers are supported only for weights", *operand.narrowBits);
    if (port.elementType == stringTypeCode && !operand.labels) unsupported("its strings pass through control flow");
    return operand.value;
  }

  /// Notes the scale and zero point of each tensor that QuantizeLinear makes or DequantizeLinear reads.
  void findQuantizations() {
    std::unordered_map<std::string_view, double> scalars;
    for (const TensorProto& initializer : graph_.initializers) {
      const Tensor* tensor =
          scope_.defines(initializer.name) ? scope_.find(initializer.name).value.constant() : nullptr;
      if (tensor && tensor->elements() == 1) scalars[initializer.name] = tensor->at(0).to(DType::F64).real();
    }
    scalars[""] = 0;
    for (const NodeProto& node : graph_.nodes) {
      if ((node.type != "QuantizeLinear" && node.type != "DequantizeLinear") || node.inputs.size() < 2) continue;
      const std::string_view zero = node.inputs.size() > 2 ? node.inputs[2] : "";
      if (!scalars.contains(node.inputs[1]) || !scalars.contains(zero)) continue;
      quantizations_.emplace(
          node.type == "QuantizeLinear" ? node.outputs[0] : node.inputs[0],
          Quantization{scalars[node.inputs[1]], Scalar::ofReal(DType::I64, scalars[zero]).integer()});
    }
  }

  std::optional<Quantization> quantizationOf(std::string_view name) const {
    const auto found = quantizations_.find(name);
    return found == quantizations_.end() ? std::nullopt : std::optional(found->second);
  }

  void importNode(const NodeProto& node) {
    if (usesFailedTensor(node)) {
      reportUnknownOperators(node);
    } else if (const std::optional<std::string> reason = tryImport(node); !reason) {
      return;
    } else if (!reportUnknownOperators(node)) {
      unsupported_.add(operatorNameOf(node), nameOf(node), *reason);
    }
    failed_.insert(node.outputs.begin(), node.outputs.end());
    failed_.erase("");
  }

  /// Gives the reason if the node is unsupported.
  std::optional<std::string> tryImport(const NodeProto& node) {
    try {
      dialect_ ? dialect_->importNode(scope_, node) : scope_.importNode(node);
      return std::nullopt;
    } catch (const Error& error) {
      // These concern the whole model.
      FoldingBudget::check();
      context_.expansion.check();
      if (blamesOperator(error)) return error.what();
      throw Error(error.kind(), fmt::format("{}: {}", describe(node), error.what()));
    }
  }

  bool usesFailedTensor(const NodeProto& node) const {
    return std::ranges::any_of(namesUsedBy(node), [&](std::string_view name) { return failed_.contains(name); });
  }

  /// Looks into subgraphs, and into the functions that have not been looked into yet. Tells whether it found any.
  bool reportUnknownOperators(const NodeProto& root) {
    bool found = false;
    std::vector<const NodeProto*> pending = {&root};
    for (size_t next = 0; next < pending.size(); ++next) {
      visitNodes(*pending[next], [&](const NodeProto& node) {
        if (context_.custom.binds(node)) return;
        if (const FunctionProto* function = context_.functionFor(node)) {
          if (!searched_.insert(function).second) return;
          for (const NodeProto& inner : function->body.nodes) pending.push_back(&inner);
        } else if (!findOperator(node.domain, node.type)) {
          unsupported_.add(operatorNameOf(node), nameOf(node), whyUnknown(node.domain, node.type));
          found = true;
        }
      });
    }
    return found;
  }

  const ModelProto& model_;
  const GraphProto& graph_;
  ModelContext context_;
  LengthTracker tracker_;
  GraphBuilder builder_;
  Scope scope_;
  CustomNodes::Quantizations quantizations_;
  PortLabels labels_;
  std::shared_ptr<Dialect> dialect_;
  UnsupportedOperators unsupported_;
  std::unordered_set<std::string_view> failed_;
  std::set<const FunctionProto*> searched_;
};

ModelProto readPart(const SharedBytes& contents, const Cut& cut) {
  ModelProto model = readModel(contents);
  cutGraph(model.graph, cut);
  return model;
}

}  // namespace
}  // namespace onnx

ImportedModel importOnnx(const SharedBytes& contents, const std::filesystem::path& folder,
                         const ImportOptions& options) {
  const onnx::ModelProto proto = onnx::readPart(contents, options.cut);
  const int64_t opset = onnx::checkedOpset(proto);
  ImportedModel model = onnx::ModelImporter(proto, onnx::TensorReader(contents, folder)).run(options);
  if (options.dialect) options.dialect->finish(model.graph, proto.graph);
  model.outline = onnx::outlineOf(proto);
  if (opset > onnx::newestOpset) {
    model.notes.push_back(fmt::format("opset {} is read as {}, the newest that Ingot knows", opset, onnx::newestOpset));
  }
  return model;
}

ModelOutline outlineOnnx(const SharedBytes& contents, const Cut& cut) {
  return onnx::outlineOf(onnx::readPart(contents, cut));
}

}  // namespace ingot
