#include "model_compiler/profile.h"

#include <algorithm>

#include <fmt/core.h>

#include "model_compiler/words.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/output_files.h"
#include "support/yaml.h"

namespace ingot::model_compiler {
namespace {

constexpr std::string_view ownMark = "Ingot ";
constexpr const char* ownStart = "---\nGlowToolsVersion: \"Ingot ";

/// "conv__2:0" gives "conv:0".
std::string withoutSerialNumber(const std::string& name) {
  const size_t colon = name.rfind(':');
  const size_t mark = name.rfind("__", colon);
  const bool isNumbered =
      colon != name.npos && mark != name.npos && name.find_first_not_of("0123456789", mark + 2) == colon;
  return isNumbered ? name.substr(0, mark) + name.substr(colon) : name;
}

const YamlNode& fieldOf(const YamlNode& entry, std::string_view key) {
  const YamlNode* field = entry.find(key);
  if (!field) invalid("line {}: the entry has no {}", entry.line, key);
  return *field;
}

double numberOf(const YamlNode& entry, std::string_view key) {
  const YamlNode& field = fieldOf(entry, key);
  const std::optional<double> number = parseReal(field.text);
  if (!number) invalid("line {}: {} is '{}', not a finite number", std::max(field.line, entry.line), key, field.text);
  return *number;
}

}  // namespace

void checkProfileReplaceable(const std::filesystem::path& file) { checkReplaceable(file, startsWith(ownStart)); }

void writeProfile(const std::filesystem::path& file, const std::vector<TensorRange>& ranges, std::string_view version) {
  // The hash is of a graph that only Glow has.
  std::string text = fmt::format("{}{}\"\n...\n---\nGraphPreLowerHash: 0x0\n...\n---\n", ownStart, version);
  for (const TensorRange& range : ranges) {
    text += fmt::format("- NodeOutputName: {}\n  Min: {}\n  Max: {}\n  Histogram: []\n", yamlString(range.name + ":0"),
                        range.low, range.high);
  }
  OutputFiles files(file.parent_path());
  files.retire(file.filename().string(), startsWith(ownStart));
  files.add(file.filename().string(), text + "...\n");
  files.commit();
}

Profile::Profile(const std::filesystem::path& file) {
  const SharedBytes contents = mapFile(file);
  withContext(file.string(), [&] { read(contents.text()); });
}

void Profile::read(std::string_view text) {
  for (const YamlNode& document : parseYaml(text)) {
    if (const YamlNode* version = document.find("GlowToolsVersion")) isGlows_ = !version->text.starts_with(ownMark);
    for (const YamlNode& entry : document.items) {
      if (!entry.key.empty()) continue;
      if (entry.find("Scale") || entry.find("scale"))
        invalid("it has the scales of an early Glow in place of ranges; write it anew with model-profiler");
      const std::string& name = fieldOf(entry, "NodeOutputName").text;
      const Ends ends{numberOf(entry, "Min"), numberOf(entry, "Max")};
      if (ends.low > ends.high) invalid("line {}: the Min of '{}' is above its Max", entry.line, name);
      add(name, ends);
      if (isGlows_) add(withoutSerialNumber(name), ends);
    }
  }
  if (entries_.empty()) invalid("this is no profile, since it lists no NodeOutputName; model-profiler writes one");
}

/// Where several share a name, a range that covers them all clips none.
void Profile::add(const std::string& name, Ends ends) {
  Ends& known = entries_.try_emplace(name, ends).first->second;
  known = {std::min(known.low, ends.low), std::max(known.high, ends.high)};
}

void Profile::learn(const GlowTensor& tensor) {
  for (const std::string& result : tensor.results) {
    const auto entry = entries_.find(result);
    if (entry == entries_.end()) continue;
    tensors_[tensor.placeholder.empty() ? tensor.name : tensor.placeholder] = tensors_[tensor.name] = entry->second;
    return;
  }
}

bool Profile::find(TensorRange& tensor) const {
  const std::map<std::string, Ends>& known = isGlows_ ? tensors_ : entries_;
  const auto found = known.find(isGlows_ ? tensor.name : tensor.name + ":0");
  if (found == known.end()) return false;
  tensor.low = found->second.low;
  tensor.high = found->second.high;
  return true;
}

}  // namespace ingot::model_compiler
