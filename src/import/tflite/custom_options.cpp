#include "import/tflite/custom_options.h"

#include <algorithm>
#include <cmath>

#include <flatbuffers/flexbuffers.h>

#include "import/custom_operators.h"
#include "support/error.h"

namespace ingot::tflite {
namespace {

using flexbuffers::Reference;

bool isWhole(const Reference& x) { return x.IsIntOrUint() || x.IsBool(); }
bool isNumber(const Reference& x) { return isWhole(x) || x.IsFloat(); }
bool isText(const Reference& x) { return x.IsString() || x.IsKey(); }

template <typename Vector>
std::vector<Reference> itemsOfVector(const Vector& vector) {
  std::vector<Reference> items;
  for (size_t i = 0; i < vector.size(); ++i) items.push_back(vector[i]);
  return items;
}

/// A single value is a list of one.
std::vector<Reference> itemsOf(const Reference& x) {
  if (x.IsTypedVector()) return itemsOfVector(x.AsTypedVector());
  if (x.IsFixedTypedVector()) return itemsOfVector(x.AsFixedTypedVector());
  return x.IsVector() ? itemsOfVector(x.AsVector()) : std::vector{x};
}

class MapReader {
 public:
  std::vector<CustomAttribute> read(const flexbuffers::Map& map) && {
    addEntries("", map);
    return std::move(attributes_);
  }

 private:
  void addEntries(const std::string& prefix, const flexbuffers::Map& map) {
    const flexbuffers::TypedVector keys = map.Keys();
    const flexbuffers::Vector values = map.Values();
    for (size_t i = 0; i < std::min(keys.size(), values.size()); ++i) add(prefix + keys[i].AsKey(), values[i]);
  }

  void add(const std::string& name, const Reference& value) {
    if (value.IsMap()) {
      budget_.spend(name.size());
      return addEntries(name + ".", value.AsMap());
    }
    if (value.IsBlob()) {
      const flexbuffers::Blob blob = value.AsBlob();
      budget_.spend(name.size() + blob.size());
      const Dims bytes(blob.data(), blob.data() + blob.size());
      return attributes_.push_back({name, Tensor::ofIntegers({DType::U8, {std::ssize(bytes)}}, bytes)});
    }
    const std::vector<Reference> items = itemsOf(value);
    size_t size = name.size() + items.size();
    for (const Reference& item : items) size += isText(item) ? textOf(item).size() : 0;
    budget_.spend(size);
    addList(name, items);
  }

  void addList(const std::string& name, const std::vector<Reference>& items) {
    const auto numbers = [&](DType dtype, const auto& element) {
      const auto at = [&](int64_t i) { return element(items[i]); };
      attributes_.push_back({name, Tensor::generate({dtype, {std::ssize(items)}}, at)});
    };
    if (std::ranges::all_of(items, isWhole)) {
      numbers(DType::I64, [](const Reference& x) { return Scalar::ofInteger(DType::I64, x.AsInt64()); });
    } else if (std::ranges::all_of(items, isNumber)) {
      numbers(DType::F32, [](const Reference& x) { return Scalar::ofReal(DType::F32, x.AsDouble()); });
    } else if (std::ranges::all_of(items, isText)) {
      std::vector<std::string> texts;
      for (const Reference& item : items) texts.emplace_back(textOf(item));
      attributes_.push_back({name, std::move(texts)});
    }
  }

  static std::string_view textOf(const Reference& x) {
    return x.IsKey() ? std::string_view(x.AsKey()) : std::string_view(x.AsString().c_str(), x.AsString().length());
  }

  AttributeBudget budget_;
  std::vector<CustomAttribute> attributes_;
};

}  // namespace

std::vector<CustomAttribute> attributesInOptions(std::string_view options) {
  // The reader needs its numbers aligned, and the verifier does not see to it that a key ends.
  std::vector<uint8_t> bytes(options.begin(), options.end());
  bytes.push_back(0);
  std::vector<uint8_t> seen;
  if (!flexbuffers::VerifyBuffer(bytes.data(), options.size(), &seen)) return {};
  const Reference root = flexbuffers::GetRoot(bytes.data(), options.size());
  return root.IsMap() ? MapReader().read(root.AsMap()) : std::vector<CustomAttribute>();
}

NumericOptions::NumericOptions(std::string_view options) : attributes_(attributesInOptions(options)) {
  if (attributes_.empty()) invalid("its options are missing or corrupt");
}

std::optional<double> NumericOptions::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &CustomAttribute::name);
  const Tensor* tensor = found == attributes_.end() ? nullptr : std::get_if<Tensor>(&found->value);
  if (!tensor || tensor->elements() != 1) return {};
  return tensor->at(0).to(DType::F64).real();
}

int64_t NumericOptions::integer(std::string_view name, int64_t lowest, int64_t highest, int64_t fallback) const {
  const double value = find(name).value_or(fallback);
  if (std::isnan(value) || value < static_cast<double>(lowest) || value > static_cast<double>(highest)) {
    invalid("its option {} is {}, outside {} to {}", name, value, lowest, highest);
  }
  return static_cast<int64_t>(value);
}

}  // namespace ingot::tflite
