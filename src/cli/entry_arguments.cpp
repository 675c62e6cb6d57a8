#include "cli/entry_arguments.h"

#include <algorithm>

#include "cli/flags/flags.h"
#include "support/error.h"

namespace ingot::cli {

void EntryArguments::addFlags(Command& command) {
  command.addText("MODEL", "", "An ONNX or TFLite file", path_);
  addModelFlags(command, [this]() -> ModelOptions& { return listed_.empty() ? common_ : listed_.back().options; });
  command.addRepeatable("--entry", "NAME[=MODEL]",
                        "Add an entry to the bundle; the model flags that follow are its own",
                        [this](const std::string& text) { addEntry(text); });
}

void EntryArguments::addEntry(const std::string& text) {
  const size_t equals = text.find('=');
  if (text.empty() || equals == 0 || equals == text.size() - 1) {
    usageError("'{}' does not have the form --entry NAME[=MODEL]", text);
  }
  listed_.push_back({text.substr(0, equals), equals == std::string::npos ? "" : text.substr(equals + 1), common_});
}

std::vector<Entry> EntryArguments::entries(const std::string& name) const {
  const bool usesModel =
      listed_.empty() || std::ranges::any_of(listed_, [](const Listed& e) { return e.path.empty(); });
  if (usesModel && path_.empty()) usageError("MODEL is required (see --help)");
  if (!usesModel && !path_.empty()) usageError("no --entry uses {}; add one without a model of its own", path_);
  if (listed_.empty()) return {{name, path_, common_}};
  std::vector<Entry> entries;
  for (const Listed& entry : listed_)
    entries.push_back({entry.name, entry.path.empty() ? path_ : entry.path, entry.options});
  return entries;
}

std::string EntryArguments::bundleName(const std::string& name) const {
  return name.empty() && !listed_.empty() ? std::filesystem::path(path_).stem().string() : name;
}

}  // namespace ingot::cli
