#include "import/tflite/signal_library.h"

namespace ingot::tflite {

Value signalInput(const Operation& op, int input, DType dtype, int leastRank) {
  const Value x = op.input(input);
  if (x.dtype() != dtype || x.rank() < leastRank || x.type().elements() == 0) {
    invalid("input {} is {}, but must be {} of rank {} or more, and not empty", input, toString(x.type()),
            nameOf(dtype), leastRank);
  }
  return x;
}

Value vectorInput(const Operation& op, int input, DType dtype) {
  op.inputOfRank(input, 1);
  return signalInput(op, input, dtype);
}

OperatorState::OperatorState(const Operation& op, std::string_view role, const TensorType& type)
    : variables_(op.context().variables), name_(fmt::format("{}/{}", op.output().name, role)) {
  // Signatures share the states of one name, and their tensors may have the same names.
  if (const int subgraph = op.context().model.chosen.subgraph; subgraph != 0) name_ += fmt::format("#{}", subgraph);
  while (variables_.contains(name_)) name_ += '_';
  variables_.declare(name_, Tensor::filled(type.shape, Scalar::ofInteger(type.dtype, 0)));
}

}  // namespace ingot::tflite
