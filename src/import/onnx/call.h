#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "import/onnx/operand.h"
#include "import/onnx/scope.h"
#include "support/error.h"

namespace ingot::onnx {

/// One use of an operator, as its importer sees it. What is asked for but missing is refused as `Invalid`.
class Call {
 public:
  Call(const Scope& scope, const NodeProto& node, Attributes attributes, Operands inputs)
      : scope_(scope), node_(node), type_(node.type), attributes_(std::move(attributes)), inputs_(std::move(inputs)) {}

  const Scope& scope() const { return scope_; }
  const NodeProto& node() const { return node_; }
  /// The operator's name, without its domain.
  std::string_view type() const { return type_; }
  GraphBuilder& builder() const { return scope_.builder(); }
  /// Of ONNX's own domain.
  int64_t opset() const { return scope_.opset(); }

  int inputCount() const { return static_cast<int>(inputs_.size()); }
  int outputCount() const { return static_cast<int>(node_.outputs.size()); }
  bool hasInput(int index) const { return index < inputCount() && inputs_[index]; }
  bool wantsOutput(int index) const { return node_.isOutputRead(index); }

  /// All the inputs as they are, even sequences and those left out.
  const Operands& operands() const { return inputs_; }
  /// A tensor.
  const Operand& operand(int index) const;
  Value input(int index) const { return operand(index).value; }
  Value inputOfRank(int index, int rank) const;
  Value inputOfMinimumRank(int index, int rank) const;
  /// Null if it is left out.
  Value optionalInput(int index) const { return hasInput(index) ? input(index) : Value(); }
  /// A scalar 0 of that type if it is left out.
  Value inputOrZero(int index, DType dtype) const;
  /// At least one.
  Values inputs() const;
  const Values& sequence(int index) const;

  // Inputs that decide a shape, and so must follow from constants and shapes.
  Tensor known(int index) const;
  Dims knownIntegers(int index) const;
  Scalar knownScalar(int index) const;
  int64_t knownInteger(int index) const { return knownScalar(index).to(DType::I64).integer(); }
  /// A list that is an attribute in older opsets and an input in newer ones.
  std::optional<Dims> integersFrom(std::string_view attribute, int index) const;

  bool has(std::string_view name) const { return attributes_.contains(name); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  /// 0 or 1. Other values are refused, since runtimes take them for true or for false as it happens.
  bool flag(std::string_view name, bool fallback = false) const;
  /// For the few switches of which the specification gives every value a meaning.
  bool isNonZero(std::string_view name) const { return integer(name, 0) != 0; }
  /// A positive integer below 2^31.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::optional<double> optionalReal(std::string_view name) const;
  std::string_view text(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  /// One of the `options`, of which the first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> options) const;
  // Lists are empty if the attribute is missing.
  Dims integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string_view> texts(std::string_view name) const;
  Tensor tensor(std::string_view name) const;
  const TensorProto& storedTensor(std::string_view name) const;
  const GraphProto& graph(std::string_view name) const;
  /// The attribute "axis", made non-negative.
  int axis(int rank, std::optional<int64_t> fallback = {}) const;

  /// The same call with other inputs, and as if the node lacked those attributes.
  Call with(Operands inputs, std::initializer_list<std::string_view> withoutAttributes) const;
  /// Imports one of ONNX's own operators with this call's attributes, and gives its first output.
  Operand delegate(std::string_view type, Operands inputs) const;

 private:
  const AttributeProto& attribute(std::string_view name) const;
  template <typename List>
  List list(std::string_view name, List AttributeProto::* field, std::string_view kind) const;

  const Scope& scope_;
  const NodeProto& node_;
  std::string_view type_;
  Attributes attributes_;
  Operands inputs_;
};

/// `x` itself if that input is left out.
Value plusInput(const Call& call, Value x, int index);

}  // namespace ingot::onnx
