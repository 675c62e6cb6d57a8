#include "import/tflite/scope.h"

#include <algorithm>
#include <set>

#include "graph/tensor_names.h"
#include "import/axes.h"
#include "import/tflite/constants.h"
#include "import/tflite/custom.h"
#include "import/tflite/newer_options.h"
#include "import/tflite/operator_table.h"
#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot::tflite {
namespace {

/// A complex number is a pair of floats in an integer, which any other operator would take at face value.
void refuseComplexArithmetic(const Operator& op, const Subgraph& subgraph) {
  static const std::set<std::string_view> allowed = {
      "COMPLEX_ABS", "CONCATENATION", "EXPAND_DIMS", "GATHER",  "IMAG",          "PACK",      "REAL",  "RESHAPE",
      "RFFT2D",      "SHAPE",         "SLICE",       "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE", "UNPACK"};
  const auto isComplex = [&](int tensor) {
    return tensor >= 0 && subgraph.tensors[tensor].stored->type() == schema::ElementType::COMPLEX64;
  };
  if (!allowed.contains(op.name) &&
      (std::ranges::any_of(op.inputs, isComplex) || std::ranges::any_of(op.outputs, isComplex))) {
    unsupported("complex numbers are not supported here");
  }
}

/// An integer of 2 or 4 bits is computed as a byte, and then saturates.
Binding heldToBits(GraphBuilder& builder, const Binding& binding, const TensorInfo& tensor) {
  if (!binding.value || tensor.bits() >= 8) return binding;
  const int count = 1 << tensor.bits();
  const int lowest = isSignedInteger(tensor.encoding().dtype) ? -count / 2 : 0;
  return builder.map([&](const Expr& x) { return clamp(x, lowest, lowest + count - 1); }, binding.value);
}

void nameAs(GraphBuilder& builder, Value value, const TensorInfo& tensor) {
  const Encoding& encoding = tensor.encoding();
  std::optional<Quantization> quantization;
  if (encoding.scales.size() == 1 && encoding.zeroPoints.size() == 1) {
    quantization = {encoding.scales[0], encoding.zeroPoints[0]};
  }
  builder.giveName(value, nameFor(value, tensor.name, quantization));
}

}  // namespace

Value Binding::tensor() const {
  if (!value) invalid("the handle of the variable '{}' is used as a tensor", variable);
  return value;
}

Bindings importSubgraph(const Context& context, int index, const Bindings& arguments) {
  return Scope(context, index).run(arguments);
}

Scope::Scope(const Context& outer, int index)
    : context(outer),
      subgraph(outer.model.subgraph(index)),
      index_(index),
      bindings_(subgraph.tensors.size()),
      producers_(subgraph.tensors.size()) {
  FoldingBudget::spend(static_cast<double>(subgraph.tensors.size()));
}

Bindings Scope::run(const Bindings& arguments) {
  if (arguments.size() != subgraph.inputs.size()) {
    invalid("subgraph {} takes {} inputs, not {}", index_, subgraph.inputs.size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i)
    bind(subgraph.inputs[i], heldToBits(context.builder, arguments[i], subgraph.tensors[subgraph.inputs[i]]));
  context.expansion.countImported();
  const int64_t primitivesBefore = context.builder.nodeCount();
  for (const Operator& op : subgraph.operators) {
    context.expansion.countImported();
    convertOrReplace(op);
  }
  context.expansion.foreseePrimitives(&subgraph, context.builder.nodeCount() - primitivesBefore);
  Bindings outputs;
  for (const int output : subgraph.outputs) outputs.push_back(lookUp(output));
  return outputs;
}

bool Scope::hasValue(int tensor) const {
  const TensorInfo& info = subgraph.tensors[tensor];
  return bindings_[tensor].bound() || info.stored->isVariable() || info.data.size() > 0 || info.stored->sparsity() ||
         elementCount(info.shape) == 0;
}

Binding Scope::lookUp(int tensor) {
  if (bindings_[tensor].bound()) return bindings_[tensor];
  const TensorInfo& info = subgraph.tensors[tensor];
  if (info.stored->isVariable()) return state(tensor, info.shape);
  if (!hasValue(tensor)) invalid("'{}' is used before anything gives it a value", info.name);
  return bindings_[tensor] = context.builder.constant(readConstant(info));
}

std::string Scope::variableName(int tensor) const {
  return fmt::format("{}#{}.{}", subgraph.tensors[tensor].name, index_, tensor);
}

Value Scope::state(int tensor, const Shape& shape) {
  const TensorInfo& info = subgraph.tensors[tensor];
  if (!info.stored->isVariable()) invalid("'{}' holds state, but is not a variable", info.name);
  if (index_ != context.model.chosen.subgraph && std::ranges::count(subgraph.inputs, tensor) > 0)
    unsupported("the variable '{}' is an argument of a subgraph", info.name);
  if (bindings_[tensor].bound()) return bindings_[tensor].tensor();
  // LiteRT clears it whenever it gives that subgraph memory anew, which its options decide.
  if (index_ != context.model.chosen.subgraph)
    unsupported("the variable tensor '{}' keeps state in a subgraph that an operator calls", info.name);
  const std::string name = variableName(tensor);
  if (!context.variables.contains(name))
    context.variables.declare(name, Tensor::filled(shape, info.encoding().zero()), info.encoding());
  return context.variables.read(name);
}

void Scope::updateState(int tensor, Value next) {
  if (bindings_[tensor].bound()) bindings_[tensor] = next;
  if (const std::string name = variableName(tensor); context.variables.contains(name))
    context.variables.assign(name, next);
}

void Scope::bind(int tensor, Binding binding) {
  const TensorInfo& info = subgraph.tensors[tensor];
  if (bindings_[tensor].bound()) invalid("'{}' is given a value twice", info.name);
  if (binding.value && binding.value.dtype() != info.encoding().dtype) {
    invalid("'{}' is declared as {}, but is given {}", info.name, nameOf(info.encoding().dtype),
            toString(binding.value.type()));
  }
  bindings_[tensor] = std::move(binding);
}

/// Operators have no names, so that of the first output serves. A converter joins the names of fused layers with ';'.
std::string Scope::nodeName(const Operator& op) const {
  if (op.outputs.empty()) return fmt::format("{}_{}", op.name, &op - subgraph.operators.data());
  const std::string& name = subgraph.tensors[op.outputs[0]].name;
  return name.substr(0, std::min(name.find(';', 1), limits::nodeNameBytes));
}

void Scope::convert(const Operator& op) {
  const OperatorEntry* entry = findOperator(op.name);
  const bool isBound = isBoundToFunction(context.customOperators, op);
  if (!entry && !isBound) unsupported("{}", whyUnknown(op));
  if (!isBound) refuseNewerOptions(context.model, op);
  refuseComplexArithmetic(op, subgraph);
  context.builder.setSources({nodeName(op)});
  Operation operation(*this, op);
  const Bindings results = (isBound ? convertBoundOperator(operation) : entry->convert(operation)).bindings;
  if (results.size() != op.outputs.size()) invalid("it has {} outputs, not {}", op.outputs.size(), results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    // Weights are in range as they are, and stay constants.
    bind(op.outputs[i],
         op.name == "DENSIFY" ? results[i] : heldToBits(context.builder, results[i], subgraph.tensors[op.outputs[i]]));
    producers_[op.outputs[i]] = &op;
    const Value value = bindings_[op.outputs[i]].value;
    if (!value) continue;
    nameAs(context.builder, value, subgraph.tensors[op.outputs[i]]);
    if (subgraph.tensors[op.outputs[i]].stored->isVariable()) updateState(op.outputs[i], value);
  }
}

void Scope::convertOrReplace(const Operator& op) {
  try {
    convert(op);
    return;
  } catch (const Error& error) {
    if (blamesOperator(error)) {
      context.unsupportedOperators.add(op.name, nodeName(op), error.what());
    } else if (error.kind() != Error::Kind::Invalid || context.unsupportedOperators.empty()) {
      // After an unsupported operator, its replacement may be what this one minds.
      withContext(fmt::format("{} '{}'", op.name, nodeName(op)), [] { throw; });
    }
  }
  for (const int output : op.outputs) {
    const TensorInfo& info = subgraph.tensors[output];
    const Scalar zero = Scalar::ofInteger(info.supportedEncoding ? info.supportedEncoding->dtype : DType::F32, 0);
    Shape shape = info.shape;
    for (int64_t& extent : shape) extent = std::max<int64_t>(extent, 1);
    bindings_[output] = filled(context.builder, shape, zero);
    producers_[output] = nullptr;
  }
}

}  // namespace ingot::tflite
