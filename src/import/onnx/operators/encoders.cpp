// Operators that look categories up, and ZipMap. Strings are indices here: see labels.h.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>

#include "import/axes.h"
#include "import/onnx/labels.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/scores.h"

namespace ingot::onnx {
namespace {

Operand stringList(const Call& call, std::string_view name) {
  const std::vector<std::string_view> strings = call.texts(name);
  return constantStrings(call.builder(), strings, {std::ssize(strings)});
}

/// The constant list of the attribute PREFIX_strings, _int64s, _floats or _tensor.
Operand listNamed(const Call& call, const std::string& prefix) {
  GraphBuilder& builder = call.builder();
  if (call.has(prefix + "_strings")) return stringList(call, prefix + "_strings");
  if (call.has(prefix + "_int64s")) return constantIntegers(builder, DType::I64, call.integers(prefix + "_int64s"));
  if (call.has(prefix + "_floats")) return constantReals(builder, DType::F32, call.reals(prefix + "_floats"));
  if (!call.has(prefix + "_tensor")) invalid("it has no {}", prefix);
  std::optional<Operand> strings = readStrings(builder, call.storedTensor(prefix + "_tensor"));
  return strings ? *strings : builder.constant(call.tensor(prefix + "_tensor"));
}

/// The list as the input's elements would hold it. A string that the input cannot be is an index that it cannot be.
Tensor keysFor(const Operand& input, const Operand& list) {
  if (!input.labels != !list.labels) invalid("only one of its input and its categories holds strings");
  const Tensor& keys = *list.value.constant();
  if (!input.labels) return keys;
  std::unordered_map<std::string_view, int64_t> indices;
  for (const std::string& label : *input.labels) indices.emplace(label, std::ssize(indices));
  return Tensor::generate(keys.type(), [&](int64_t i) {
    const auto index = indices.find((*list.labels)[keys.at(i).integer()]);
    return Scalar::ofInteger(DType::I64, index == indices.end() ? INT64_MIN : index->second);
  });
}

/// For each key, its last position.
template <typename Number>
std::map<Number, int64_t> lastPositions(const std::vector<Number>& keys) {
  std::map<Number, int64_t> positions;
  for (int64_t i = 0; i < std::ssize(keys); ++i) {
    if (!std::isnan(static_cast<double>(keys[i]))) positions[keys[i]] = i;
  }
  return positions;
}

Tensor picked(const Tensor& list, const Dims& positions) {
  return Tensor::generate({list.dtype(), {std::ssize(positions)}}, [&](int64_t i) { return list.at(positions[i]); });
}

template <typename Number>
Expr bisectKeys(const Expr& x, const Tensor& keys, const std::map<Number, int64_t>& positions, const Tensor& values) {
  const Scalar otherwise = values.at(keys.elements());
  if (positions.empty()) return otherwise;
  Dims order;
  for (const auto& [key, position] : positions) order.push_back(position);
  const Tensor sorted = picked(keys, order);
  // Beyond the table's end, a lookup gives the last key.
  Expr at = Scalar::ofInteger(DType::I32, 0);
  for (auto step = static_cast<int64_t>(std::bit_floor(order.size() - 1)); step > 0; step /= 2)
    at = select(lookup(sorted, at + step) <= x, at + step, at);
  return select(equal(lookup(sorted, at), x), lookup(picked(values, order), at), otherwise);
}

/// The value at the last key that equals `x`, where NaN equals NaN. `values` ends with one more, for no key.
Expr valueForKey(const Expr& element, const Tensor& keys, const Tensor& values) {
  const Expr x = cast(keys.dtype(), element);
  if (isFloat(keys.dtype())) {
    const std::vector<double> numbers = keys.reals();
    const Expr found = bisectKeys(x, keys, lastPositions(numbers), values);
    const auto nan = std::find_if(numbers.rbegin(), numbers.rend(), [](double key) { return std::isnan(key); });
    return nan == numbers.rend() ? found : select(equal(x, x), found, values.at(numbers.rend() - nan - 1));
  }
  const std::map<int64_t, int64_t> positions = lastPositions(keys.integers());
  const int64_t reach = 4 * std::ssize(positions) + 64;
  if (positions.empty() || positions.begin()->first < -reach || positions.rbegin()->first > reach)
    return bisectKeys(x, keys, positions, values);
  // Small keys index a table, whose two ends stand for all beyond.
  const int64_t below = positions.begin()->first - 1;
  Dims order(positions.rbegin()->first - below + 2, keys.elements());
  for (const auto& [key, position] : positions) order[key - below] = position;
  const Expr within = clamp(cast(DType::I64, x), below, positions.rbegin()->first + 1);
  return lookup(picked(values, order), cast(DType::I32, within) - below);
}

Operand defaultFor(const Call& call, const Operand& values) {
  GraphBuilder& builder = call.builder();
  if (call.has("default_tensor")) return listNamed(call, "default");
  if (values.labels) return constantStrings(builder, std::array{call.text("default_string", "_Unused")}, {1});
  if (isFloat(values.value.dtype()))
    return builder.constant(Scalar::ofReal(DType::F32, call.real("default_float", -0.0)));
  return builder.constant(Scalar::ofInteger(DType::I64, call.integer("default_int64", -1)));
}

Operand encode(const Call& call, const Operand& keys, Operand values) {
  GraphBuilder& builder = call.builder();
  const Tensor list = *values.value.constant();
  const int64_t count = list.elements();
  if (keys.value.type().elements() != count)
    invalid("it has {} keys and {} values", keys.value.type().elements(), count);
  const Operand otherwise = defaultFor(call, values);
  if (otherwise.value.type().elements() != 1 || !otherwise.labels != !values.labels)
    invalid("its default must be one value of the values' type");

  Scalar last = otherwise.value.constant()->at(0);
  if (values.labels) {
    const auto labels = std::make_shared<std::vector<std::string>>(*values.labels);
    const auto known = std::ranges::find(*labels, otherwise.labels->front());
    last = Scalar::ofInteger(DType::I64, known - labels->begin());
    if (known == labels->end()) labels->push_back(otherwise.labels->front());
    values.labels = labels;
  }
  const Tensor all =
      Tensor::generate({list.dtype(), {count + 1}}, [&](int64_t i) { return i < count ? list.at(i) : last; });
  const Tensor wanted = keysFor(call.operand(0), keys);
  values.value = builder.map([&](Expr x) { return valueForKey(x, wanted, all); }, call.input(0));
  return values;
}

/// From strings to integers or back, whichever the input is.
Operand translate(const Call& call, const Operand& strings, const Operand& integers) {
  return call.operand(0).labels ? encode(call, strings, integers) : encode(call, integers, strings);
}

Results labelEncoder(const Call& call) {
  if (!call.has("classes_strings")) return encode(call, listNamed(call, "keys"), listNamed(call, "values"));
  const Operand strings = stringList(call, "classes_strings");
  const Dims numbers = identityPermutation(static_cast<int>(strings.value.shape()[0]));
  return translate(call, strings, constantIntegers(call.builder(), DType::I64, numbers));
}

Results categoryMapper(const Call& call) {
  return translate(call, stringList(call, "cats_strings"),
                   constantIntegers(call.builder(), DType::I64, call.integers("cats_int64s")));
}

Results oneHotEncoder(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Tensor categories = keysFor(call.operand(0), listNamed(call, "cats"));
  const int64_t count = categories.elements();
  const auto counting = [](int64_t end) {
    return Tensor::generate({DType::I32, {end}}, [](int64_t i) { return Scalar::ofInteger(DType::I32, i); });
  };
  const Tensor numbers = counting(count + 1);
  const auto positionOf = [&](Expr x) {
    const Expr found = valueForKey(x, categories, numbers);
    return isFloat(x.dtype()) ? select(equal(x, x), found, count) : found;
  };
  Value position = builder.map(positionOf, call.input(0));
  // An unknown category is then an index out of range, which fails the inference.
  if (!call.flag("zeros", true)) position = builder.gather(builder.constant(counting(count)), position, 0);
  const int rank = position.rank();
  return builder.map([](Expr at, Expr i) { return cast(DType::F32, equal(at, i)); },
                     insertAxis(builder, position, rank), positions(builder, DType::I32, count, rank, rank + 1));
}

Results zipMap(const Call& call) {
  const auto labels = std::make_shared<std::vector<std::string>>();
  for (const std::string_view text : call.texts("classlabels_strings")) labels->emplace_back(text);
  for (const int64_t number : call.integers("classlabels_int64s")) labels->push_back(std::to_string(number));
  Operand scores = featureRows(call);
  if (std::ssize(*labels) != scores.value.shape()[1])
    invalid("it has {} labels for {}", labels->size(), toString(scores.value.type()));
  scores.columnLabels = labels;
  return scores;
}

constexpr Operator encoderTable[] = {
    {"ai.onnx.ml.CategoryMapper", categoryMapper, "cats_int64s cats_strings default_int64 default_string"},
    {"ai.onnx.ml.LabelEncoder", labelEncoder,
     "classes_strings default_float default_int64 default_string default_tensor keys_floats keys_int64s keys_strings "
     "keys_tensor values_floats values_int64s values_strings values_tensor"},
    {"ai.onnx.ml.OneHotEncoder", oneHotEncoder, "cats_int64s cats_strings zeros"},
    {"ai.onnx.ml.ZipMap", zipMap, "classlabels_int64s classlabels_strings", "Gives the scores as a tensor."},
};

}  // namespace

OperatorTable encoderOperators() { return encoderTable; }

}  // namespace ingot::onnx
