#pragma once

#include <optional>
#include <string_view>

#include "import/tflite/scope.h"
#include "support/error.h"

namespace ingot::tflite {

using Values = GraphBuilder::Values;

/// An operator of the model, as the function that converts it sees it. Asking for what it lacks is refused.
class Operation {
 public:
  GraphBuilder& builder;

  Operation(Scope& scope, const Operator& op) : builder(scope.context.builder), scope_(scope), op_(op) {}

  std::string_view name() const { return op_.name; }
  const Context& context() const { return scope_.context; }
  int inputCount() const { return static_cast<int>(op_.inputs.size()); }
  int outputCount() const { return static_cast<int>(op_.outputs.size()); }
  int intermediateCount() const { return static_cast<int>(op_.intermediates.size()); }
  bool has(int input) const { return input < inputCount() && op_.inputs[input] >= 0; }

  Binding binding(int input) const { return scope_.lookUp(tensorAt(input)); }
  Value input(int input) const { return binding(input).tensor(); }
  Value inputOfRank(int input, int rank) const;
  /// Zeros if the file has no contents for it, as after TFLite Micro's tools have cleared a variable's first value.
  Value inputOrZeros(int input) const;
  /// Of one element; as rank 0.
  Value scalarInput(int input) const;
  /// As float32, whatever it is stored as.
  Value realInput(int input) const { return dequantize(builder, this->input(input), encoding(input)); }
  /// Refuses any other type as unsupported.
  Value floatInput(int input) const;
  Values inputs() const;
  Bindings bindings(int first = 0) const;

  /// For an input that decides a shape, and so must be known at compile time.
  Tensor constant(int input) const;
  /// Likewise. They fit int32, so arithmetic on a few of them cannot overflow.
  Dims integers(int input) const;
  Dims integers(int input, int64_t count) const;
  int64_t integer(int input) const { return integers(input, 1)[0]; }

  /// As the file declares it, whatever its encoding.
  const TensorInfo& declared(int input) const { return tensor(tensorAt(input)); }
  const std::vector<TensorInfo>& tensors() const { return scope_.subgraph.tensors; }
  const Encoding& encoding(int input) const { return declared(input).encoding(); }
  const Encoding& intermediateEncoding(int index) const;
  const Encoding& outputEncoding(int index = 0) const { return output(index).encoding(); }
  /// As the file declares it; its shape may be stale.
  const TensorInfo& output(int index = 0) const;

  /// The operator that computes an input, if it has that name.
  std::optional<Operation> producer(int input, std::string_view name) const;

  /// Whether the file stores an input without its zeros.
  bool isSparse(int input) const;

  /// The contents of a variable tensor, with the shape that the operator needs.
  Value state(int input, const Shape& shape) const;
  void updateState(int input, Value next) const;

  const schema::Operator& stored() const { return *op_.stored; }
  std::string_view customOptions() const { return op_.customOptions.text(); }
  /// With every field at its default if the file has none.
  template <typename Options>
  const Options& options() const {
    const Options* options = stored().options_as<Options>();
    return options ? *options : *static_cast<const Options*>(emptyTable());
  }

 private:
  static const void* emptyTable();
  int tensorAt(int input) const;
  const TensorInfo& tensor(int index) const { return scope_.subgraph.tensors[index]; }

  Scope& scope_;
  const Operator& op_;
};

/// One for each output.
struct Results {
  Bindings bindings;

  Results(Value value) : bindings{value} {}
  Results(const Values& values) : bindings(values.begin(), values.end()) {}
  Results(Bindings bindings) : bindings(std::move(bindings)) {}
};

std::vector<TensorType> typesOf(const Values& values);

}  // namespace ingot::tflite
