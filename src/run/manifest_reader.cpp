#include "run/manifest_reader.h"

#include <algorithm>
#include <bit>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "run/hooks.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace {

using Json = nlohmann::json;

constexpr int64_t largestRegion = int64_t{1} << 46;
constexpr int64_t largestRegionAlignment = 1 << 16;

/// A value of the manifest, with the key that led to it for messages.
class Field {
 public:
  Field(const Json& value, std::string key) : value_(&value), key_(std::move(key)) {}

  bool has(const char* key) const { return value_->contains(key); }

  Field operator[](const char* key) const {
    require(value_->is_object(), "an object");
    if (!has(key)) invalid("{} has no '{}'", key_, key);
    return {value_->at(key), fmt::format("'{}'", key)};
  }

  std::vector<Field> items() const {
    require(value_->is_array(), "a list");
    std::vector<Field> list;
    for (const Json& item : *value_) list.emplace_back(item, "an item of " + key_);
    return list;
  }

  int64_t integer(int64_t least, int64_t most) const {
    const double number = real();
    require(value_->is_number_integer() && number >= least && number <= most && number < 0x1p63,
            fmt::format("an integer from {} to {}", least, most));
    return value_->get<int64_t>();
  }

  double real() const {
    require(value_->is_number(), "a number");
    return value_->get<double>();
  }

  bool flag() const {
    require(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }

  std::string text() const {
    require(value_->is_string(), "a string");
    return value_->get<std::string>();
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> list;
    for (const Field& item : items()) list.push_back(item.text());
    return list;
  }

  void require(bool holds, std::string_view what) const {
    if (!holds) invalid("{} must be {}", key_, what);
  }

 private:
  const Json* value_;
  std::string key_;
};

Regions regionsFrom(const Field& memory) {
  Regions regions;
  if (memory.has("banks")) regions.spaces.resize(1);
  for (AddressSpace& space : regions.spaces) space.bytes = memory[space.name.c_str()].integer(0, largestRegion);
  if (memory.has("banks")) {
    const std::vector<Field> banks = memory["banks"].items();
    memory["banks"].require(!banks.empty() && banks.size() <= limits::banks, "a short list");
    for (const Field& bank : banks) {
      AddressSpace space = bankSpace(regions.next(), bank["name"].text(), bank["capacity"].integer(0, INT64_MAX));
      space.keeps = AddressSpace::Keeps::Values;
      space.bytes = bank["bytes"].integer(0, largestRegion);
      regions.spaces.push_back(std::move(space));
    }
  }
  regions.alignment = memory["alignment"].integer(1, largestRegionAlignment);
  memory["alignment"].require(std::has_single_bit<uint64_t>(regions.alignment), "a power of two");
  return regions;
}

/// One that is a parameter gains a region of its own.
Region regionOfTensor(const Field& tensor, const TensorType& type, AddressSpace::Keeps direction, Regions& regions) {
  if (tensor.has("parameter")) {
    const size_t earlier = regions.spaces.size() - regions.shared().size();
    tensor["parameter"].require(earlier < limits::portPointers, "one of fewer");
    return regions.spaces.emplace_back(portSpace(regions.next(), direction, tensor["parameter"].text(), type)).region;
  }
  if (!regions.hasBanks()) return Region::Mutable;
  const std::string name = tensor["bank"].text();
  const auto bank = std::ranges::find_if(regions.spaces, [&](const auto& x) { return x.isBank() && x.name == name; });
  tensor["bank"].require(bank != regions.spaces.end(), "one of the banks");
  return bank->region;
}

Placeholder placeholderFrom(const Field& tensor, int index, AddressSpace::Keeps direction, Regions& regions) {
  Placeholder result{.name = tensor["name"].text()};
  withContext(fmt::format("the tensor '{}'", result.name), [&] {
    const std::optional<DType> dtype = dtypeNamed(tensor["dtype"].text());
    tensor["dtype"].require(dtype.has_value(), "an element type, such as float32");
    result.type.dtype = *dtype;
    for (const Field& extent : tensor["shape"].items()) result.type.shape.push_back(extent.integer(0, largestRegion));
    const int64_t bytes = tensor["bytes"].integer(tensor.has("row_axis") ? 1 : 0, largestRegion);
    tensor["bytes"].require(result.type.elements() <= bytes && result.type.bytes() == bytes, "the size of its shape");
    if (tensor.has("row_axis")) {
      result.rows = PortRows{static_cast<int>(tensor["row_axis"].integer(0, result.type.rank() - 1)), index};
    } else {
      result.region = regionOfTensor(tensor, result.type, direction, regions);
      const int64_t room = regions[result.region].bytes;
      result.offset = tensor["offset"].integer(0, room - tensor["bytes"].integer(0, room));
    }
    for (const Field& varying : tensor.has("varying") ? tensor["varying"].items() : std::vector<Field>()) {
      const auto axis = static_cast<int>(varying["axis"].integer(0, result.type.rank() - 1));
      result.varying.push_back({axis, varying["length"].text(), varying["least"].integer(0, result.type.shape[axis])});
    }
    const auto count = [&](const char* key) { return tensor.has(key) ? tensor[key].integer(0, INT32_MAX) : 0; };
    if (tensor.has("window")) result.streaming = {.window = count("window")};
    if (tensor.has("stream_axis"))
      result.streaming = {static_cast<int>(tensor["stream_axis"].integer(0, result.type.rank() - 1)), count("delay")};
    if (!tensor.has("scale")) return;
    result.quantization = {tensor["scale"].real(), tensor["zero_point"].integer(INT64_MIN, INT64_MAX)};
  });
  return result;
}

Field chosenEntry(const Field& root, const std::string& wanted) {
  const std::vector<Field> entries = root.has("entries") ? root["entries"].items() : std::vector{root};
  if (entries.size() == 1 && wanted.empty()) return entries.front();
  std::vector<std::string> names;
  for (const Field& entry : entries) {
    names.push_back(entry["entry"].text());
    if (names.back() == wanted) return entry;
  }
  if (names.empty()) invalid("'entries' is empty");
  if (wanted.empty()) usageError("the bundle has several entries, so choose one: {}", fmt::join(names, ", "));
  usageError("the bundle has no entry '{}'; it has {}", wanted, fmt::join(names, ", "));
}

int64_t scalesBefore(const Field& root, const std::string& name) {
  int64_t count = 0;
  for (const Field& entry : root.has("entries") ? root["entries"].items() : std::vector<Field>()) {
    if (entry["entry"].text() == name) break;
    for (const char* key : {"inputs", "outputs"})
      count += std::ranges::count_if(entry[key].items(), [](const Field& tensor) { return tensor.has("scale"); });
  }
  return count;
}

void checkLengthPorts(const std::vector<Placeholder>& ports) {
  for (const Placeholder& port : ports) {
    for (const VaryingAxis& varying : port.varying) {
      const auto length = std::ranges::find(ports, varying.length, &Placeholder::name);
      if (length == ports.end() || length->type != TensorType{DType::I32, {}})
        invalid("there is no int32 scalar '{}' for the length of '{}'", varying.length, port.name);
    }
  }
}

void readEntry(const Field& entry, Manifest& manifest) {
  Program& program = manifest.program;
  const auto placeholders = [&](const char* key, AddressSpace::Keeps direction) {
    std::vector<Placeholder> list;
    for (const Field& tensor : entry[key].items())
      list.push_back(placeholderFrom(tensor, static_cast<int>(list.size()), direction, program.regions));
    // A state's length may be an input, and nothing here reads it.
    if (std::string_view(key) != "states") checkLengthPorts(list);
    return list;
  };
  manifest.entry = entry["entry"].text();
  program.inputs = placeholders("inputs", AddressSpace::Keeps::Input);
  program.outputs = placeholders("outputs", AddressSpace::Keeps::Output);
  program.states = placeholders("states", AddressSpace::Keeps::Output);
  if (entry.has("threads")) program.threads = static_cast<int>(entry["threads"].integer(0, limits::threads));
  manifest.macs = entry["macs"].integer(0, INT64_MAX);
  for (const auto* ports : {&program.inputs, &program.outputs}) {
    for (const Placeholder& port : *ports) {
      if (entry.has("labels") && entry["labels"].has(port.name.c_str()))
        manifest.labels[port.name] = entry["labels"][port.name.c_str()].texts();
    }
  }
}

}  // namespace

Manifest readManifest(std::string_view text, const std::string& entry) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) invalid("the manifest is not valid JSON");
  const Field root(json, "the manifest");
  if (const int64_t format = root["format"].integer(1, INT32_MAX); format > 2) {
    unsupported("the manifest has the format {}, which needs a newer Ingot", format);
  }

  if (!root["custom_functions"].items().empty()) {
    unsupported("the bundle calls custom operators of the application's; compile it with --custom-op-bitcode");
  }

  Manifest manifest{.name = root["name"].text(), .target = root["target"].text()};
  if (root.has("features")) manifest.features = root["features"].text();
  manifest.weightsId = root["weights_id"].integer(0, UINT32_MAX);
  if (root.has("layout_id")) manifest.layoutId = root["layout_id"].integer(0, UINT32_MAX);
  manifest.objectId = root["object_id"].integer(0, UINT32_MAX);
  manifest.weightsEmbedded = root["weights_embedded"].flag();
  manifest.helpers = root["helpers"].texts();
  manifest.libmFunctions = root["libm"].texts();
  if (root.has("hooks")) manifest.hooks = root["hooks"].texts();
  for (const std::string& hook : manifest.hooks) {
    if (!hookInProcess(hook)) unsupported("the bundle calls '{}', which needs a newer Ingot", hook);
  }
  manifest.program.regions = regionsFrom(root["memory"]);
  readEntry(chosenEntry(root, entry), manifest);
  if (manifest.layoutId) manifest.earlierScales = scalesBefore(root, manifest.entry);
  return manifest;
}

}  // namespace ingot
