#include "import/tflite/operation.h"

#include <array>
#include <set>
#include <unordered_set>
#include <utility>

namespace ingot::tflite {

namespace {

/// Names the model's inputs that `value` follows from.
std::string inputValueAdvice(Value value, const Subgraph& main) {
  std::set<std::string_view> sources;
  std::unordered_set<const Node*> seen;
  for (Values pending{value}; !pending.empty();) {
    const Node& node = *pending.back().node;
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    if (node.as<op::Input>()) sources.insert(node.sources.begin(), node.sources.end());
  }
  std::string flags;
  for (const int input : main.inputs) {
    const std::string& name = main.tensors[input].name;
    if (sources.contains(name)) flags += fmt::format(" --input-value {}=N,...", name);
  }
  return flags.empty() ? " (see --input-value)" : "; if its value never changes, add" + flags;
}

}  // namespace

int Operation::tensorAt(int input) const {
  if (!has(input)) invalid("input {} is missing", input);
  return op_.inputs[input];
}

Value Operation::inputOfRank(int input, int rank) const {
  const Value value = this->input(input);
  if (value.rank() != rank) invalid("input {} is {}, but must have rank {}", input, toString(value.type()), rank);
  return value;
}

Value Operation::inputOrZeros(int input) const {
  if (scope_.hasValue(tensorAt(input))) return this->input(input);
  return builder.constant(Tensor::filled(declared(input).shape, encoding(input).zero()));
}

Value Operation::scalarInput(int input) const {
  const Value value = this->input(input);
  if (value.type().elements() != 1) invalid("input {} is {}, but must be one number", input, toString(value.type()));
  return builder.reshape(value, {});
}

Value Operation::floatInput(int input) const {
  const Value value = this->input(input);
  if (!isFloat(value.dtype())) unsupported("only floats are supported, not {}", nameOf(value.dtype()));
  return value;
}

Bindings Operation::bindings(int first) const {
  Bindings all;
  for (int i = first; i < inputCount(); ++i) all.push_back(binding(i));
  return all;
}

Values Operation::inputs() const {
  Values all{input(0)};
  for (int i = 1; i < inputCount(); ++i) all.push_back(input(i));
  return all;
}

Tensor Operation::constant(int input) const {
  const std::optional<Tensor> value = builder.evaluate(this->input(input));
  if (value) return *value;
  unsupported("'{}' decides a shape, but is not known at compile time{}", declared(input).name,
              inputValueAdvice(this->input(input), context().model.main()));
}

Dims Operation::integers(int input) const {
  constexpr int64_t maxCount = 1 << 16;
  const TensorType& type = this->input(input).type();
  if (!isInteger(type.dtype) || type.elements() > maxCount) {
    invalid("input {} is {}, but must be a short list of integers", input, toString(type));
  }
  Dims values = constant(input).integers();
  for (const int64_t value : values) {
    if (!std::in_range<int32_t>(value)) unsupported("{} in input {} is too large", value, input);
  }
  return values;
}

Dims Operation::integers(int input, int64_t count) const {
  Dims values = integers(input);
  if (std::ssize(values) != count) invalid("input {} has {} elements, not {}", input, values.size(), count);
  return values;
}

const Encoding& Operation::intermediateEncoding(int index) const {
  if (index >= intermediateCount()) invalid("intermediate tensor {} is missing", index);
  return tensor(op_.intermediates[index]).encoding();
}

const TensorInfo& Operation::output(int index) const {
  if (index >= outputCount()) invalid("output {} is missing", index);
  return tensor(op_.outputs[index]);
}

std::optional<Operation> Operation::producer(int input, std::string_view name) const {
  const Operator* op = scope_.producerOf(tensorAt(input));
  if (!op || op->name != name) return {};
  return Operation(scope_, *op);
}

bool Operation::isSparse(int input) const {
  return declared(input).stored->sparsity() != nullptr || producer(input, "DENSIFY");
}

Value Operation::state(int input, const Shape& shape) const {
  return builder.reshape(scope_.state(tensorAt(input), shape), shape);
}

void Operation::updateState(int input, Value next) const {
  const int tensor = tensorAt(input);
  scope_.updateState(tensor, builder.reshape(next, scope_.state(tensor, next.shape()).shape()));
}

const void* Operation::emptyTable() {
  // A field list that has only its two sizes, then the table: the distance back to that list.
  alignas(4) static constexpr std::array<uint8_t, 8> bytes = {4, 0, 4, 0, 4, 0, 0, 0};
  return &bytes[4];
}

std::vector<TensorType> typesOf(const Values& values) {
  std::vector<TensorType> types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

}  // namespace ingot::tflite
