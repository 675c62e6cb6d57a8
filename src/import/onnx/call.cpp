#include "import/onnx/call.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/operator_table.h"

namespace ingot::onnx {
namespace {

template <typename Element>
Element single(const std::vector<Element>& list, std::string_view name, std::string_view kind) {
  if (list.size() != 1) invalid("attribute '{}' is not {}", name, kind);
  return list[0];
}

}  // namespace

const Operand& Call::operand(int index) const {
  if (!hasInput(index)) invalid("input {} is missing", index);
  if (!inputs_[index].value) invalid("input {} is a sequence, not a tensor", index);
  return inputs_[index];
}

Value Call::inputOfRank(int index, int rank) const {
  const Value x = input(index);
  if (x.rank() != rank) invalid("input {} is {}, but must have rank {}", index, toString(x.type()), rank);
  return x;
}

Value Call::inputOfMinimumRank(int index, int rank) const {
  const Value x = input(index);
  if (x.rank() < rank) invalid("input {} is {}, but must have rank {} or more", index, toString(x.type()), rank);
  return x;
}

Value Call::inputOrZero(int index, DType dtype) const {
  return hasInput(index) ? input(index) : builder().constant(Scalar::ofInteger(dtype, 0));
}

Values Call::inputs() const {
  Values values = {input(0)};
  for (int i = 1; i < inputCount(); ++i) values.push_back(input(i));
  return values;
}

const Values& Call::sequence(int index) const {
  if (!hasInput(index) || !inputs_[index].sequence) invalid("input {} is not a sequence", index);
  return *inputs_[index].sequence;
}

Tensor Call::known(int index) const {
  const Value x = input(index);
  checkTableSize(x.shape());
  if (auto contents = builder().evaluate(x)) return *std::move(contents);
  if (const LengthBuilder lengths(builder()); lengths.followsLengths(x) || lengths.varies(x)) {
    unsupported("its input '{}' must be known when compiling, but depends on a length that varies",
                node_.inputs[index]);
  }
  unsupported(
      "its input '{}' must be known when compiling, but depends on the model's inputs (see --input-value) or is too "
      "costly to compute",
      node_.inputs[index]);
}

Dims Call::knownIntegers(int index) const { return known(index).converted(DType::I64).integers(); }

Scalar Call::knownScalar(int index) const {
  const Tensor tensor = known(index);
  if (tensor.elements() != 1) invalid("input {} is {}, but must have one element", index, toString(tensor.type()));
  return tensor.at(0);
}

std::optional<Dims> Call::integersFrom(std::string_view attribute, int index) const {
  if (hasInput(index)) return knownIntegers(index);
  if (has(attribute)) return integers(attribute);
  return std::nullopt;
}

const AttributeProto& Call::attribute(std::string_view name) const {
  if (!has(name)) invalid("attribute '{}' is missing", name);
  return *attributes_.at(name);
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : single(attribute(name).integers, name, "an integer");
}

bool Call::flag(std::string_view name, bool fallback) const {
  const int64_t value = integer(name, fallback);
  if (value != 0 && value != 1) invalid("attribute '{}' is {}, but must be 0 or 1", name, value);
  return value == 1;
}

int64_t Call::count(std::string_view name, std::optional<int64_t> fallback) const {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) invalid("attribute '{}' cannot be {}", name, value);
  return value;
}

double Call::real(std::string_view name, std::optional<double> fallback) const {
  return fallback && !has(name) ? *fallback : single(attribute(name).reals, name, "a float");
}

std::optional<double> Call::optionalReal(std::string_view name) const {
  return has(name) ? std::optional(real(name)) : std::nullopt;
}

std::string_view Call::text(std::string_view name, std::optional<std::string_view> fallback) const {
  return fallback && !has(name) ? *fallback : single(attribute(name).texts, name, "a string");
}

std::string_view Call::choice(std::string_view name, std::initializer_list<std::string_view> options) const {
  const std::string_view chosen = text(name, "");
  if (chosen.empty()) return *options.begin();
  if (std::ranges::find(options, chosen) == options.end()) {
    invalid("attribute '{}' is '{}', but must be one of: {}", name, chosen, fmt::join(options, ", "));
  }
  return chosen;
}

template <typename List>
List Call::list(std::string_view name, List AttributeProto::* field, std::string_view kind) const {
  if (!has(name)) return {};
  const AttributeProto& given = attribute(name);
  const size_t values = given.integers.size() + given.reals.size() + given.texts.size();
  if (values != (given.*field).size() || given.tensor || given.graph) {
    invalid("attribute '{}' is not a list of {}", name, kind);
  }
  return given.*field;
}

Dims Call::integers(std::string_view name) const { return list(name, &AttributeProto::integers, "integers"); }

std::vector<double> Call::reals(std::string_view name) const { return list(name, &AttributeProto::reals, "floats"); }

std::vector<std::string_view> Call::texts(std::string_view name) const {
  return list(name, &AttributeProto::texts, "strings");
}

const TensorProto& Call::storedTensor(std::string_view name) const {
  if (!attribute(name).tensor) invalid("attribute '{}' is not a tensor", name);
  return *attribute(name).tensor;
}

Tensor Call::tensor(std::string_view name) const {
  const auto [tensor, bits] = scope_.model().tensors.read(storedTensor(name));
  if (bits < 8) unsupported("{}-bit integers are supported only as initializers", bits);
  return tensor;
}

const GraphProto& Call::graph(std::string_view name) const {
  if (!attribute(name).graph) invalid("attribute '{}' is not a graph", name);
  return *attribute(name).graph;
}

int Call::axis(int rank, std::optional<int64_t> fallback) const { return wrapAxis(integer("axis", fallback), rank); }

Call Call::with(Operands inputs, std::initializer_list<std::string_view> withoutAttributes) const {
  Call other = *this;
  other.inputs_ = std::move(inputs);
  for (const std::string_view name : withoutAttributes) other.attributes_.erase(name);
  return other;
}

Operand Call::delegate(std::string_view type, Operands inputs) const {
  Call other = with(std::move(inputs), {});
  other.type_ = type;
  return importOperator(*findOperator("", type), other).operands[0];
}

Value plusInput(const Call& call, Value x, int index) {
  if (!call.hasInput(index)) return x;
  Value term = call.input(index);
  LengthBuilder(call.builder()).giveEqualRoom(x, term);
  return call.builder().map(std::plus(), x, term);
}

}  // namespace ingot::onnx
