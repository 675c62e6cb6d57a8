// How a bundle's files are told from the user's. Text says so itself, and the manifest vouches for weights and code. A
// bundle without a manifest has only its header for that. What a release has written must stay recognised.
#include "bundle/earlier_files.h"

#include <algorithm>
#include <optional>

#include <nlohmann/json.hpp>

#include "bundle/debug/debugging.h"
#include "lower/weights_hash.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

SharedBytes contentsOrNothing(const std::filesystem::path& file) {
  std::error_code ignored;
  return is_regular_file(file, ignored) ? mapFile(file) : SharedBytes();
}

class EarlierBundle {
 public:
  EarlierBundle(const std::filesystem::path& folder, std::string name) : name_(std::move(name)) {
    readManifest(contentsOrNothing(folder / (name_ + ".json")).text());
    readHeader(contentsOrNothing(folder / (name_ + ".h")).text());
  }

  bool hasManifest() const { return hasManifest_; }
  bool hasHeader() const { return !header_.empty(); }
  bool declares(std::string_view symbol) const { return mentions(header_, symbol); }

  /// Those that it may have.
  std::vector<std::string> codeFiles() const {
    return facts_ ? facts_->codeFiles
                  : std::vector{name_ + ".o", name_ + ".c", name_ + ".s", name_ + ".ll", name_ + ".bc"};
  }

  bool hasCode(const std::string& file, std::string_view contents) const {
    if (!facts_) {
      if (file.ends_with(".c")) return contents.starts_with("/* The code of the bundle " + name_ + " for ");
      const bool isBinary = contents.find('\0') != std::string_view::npos;
      return hasHeader() && mentions(contents, isBinary ? firstEntry() : name_ + "_layer");
    }
    if (std::ranges::count(facts_->codeFiles, file) == 0) return false;
    if (file.ends_with(".c") || (file.ends_with(".o") && !contents.starts_with("!<arch>")))
      return WeightsHash::of(contents) == facts_->objectId;
    return mentions(contents, name_ + "_check_weights");
  }

  bool hasWeights(std::string_view contents) const {
    if (!hasConstantBytes(contents.size())) return false;
    const uint32_t id = WeightsHash::of(contents);
    return facts_ ? id == facts_->weightsId : headerAllows("_WEIGHTS_ID ", fmt::format("{:#010x}u", id));
  }

  bool hasWeightsAsText(std::string_view text) const {
    return (text.starts_with(" 0X") || text == "\n") && hasConstantBytes(std::ranges::count(text, ','));
  }

 private:
  struct Facts {
    std::vector<std::string> codeFiles;
    uint32_t objectId = 0;
    uint32_t weightsId = 0;
    size_t constantBytes = 0;
  };

  void readManifest(std::string_view text) try {
    const auto manifest = nlohmann::json::parse(text);
    if (!manifest.at("format").is_number() || manifest.at("name") != name_) return;
    facts_ = {{}, manifest.at("object_id"), manifest.at("weights_id"), manifest.at("memory").at("constants")};
    for (const nlohmann::json& item : manifest.at("code_files")) {
      const std::string file = item.is_string() ? item.get<std::string>() : "";
      const bool isBundles = file.starts_with(name_ + ".") || file.starts_with("lib" + name_ + ".");
      if (isBundles && file.find_first_of("/\\") == std::string::npos) facts_->codeFiles.push_back(file);
    }
    hasManifest_ = true;
  } catch (const nlohmann::json::exception&) {
    facts_.reset();
  }

  void readHeader(std::string_view text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.starts_with("/* The bundle " + name_ + " for ") || !mentions(line, "written by Ingot")) return;
    header_ = text;
    // Such a header is written without a manifest, so any is of a still earlier bundle.
    if (mentions(header_, "\n// Placeholders:\n")) facts_.reset();
  }

  std::string firstEntry() const {
    const size_t parameters = header_.rfind('(', header_.find("uint8_t *constantWeight"));
    const size_t start = header_.rfind(' ', parameters) + 1;
    return header_.substr(start, parameters - start);
  }

  bool hasConstantBytes(size_t count) const {
    return facts_ ? count == facts_->constantBytes : headerAllows("_CONSTANT_MEM_SIZE ", std::to_string(count));
  }

  /// Not every header has every macro.
  bool headerAllows(const std::string& macro, const std::string& value) const {
    return hasHeader() && (!mentions(header_, macro) || mentions(header_, macro + value + "\n"));
  }

  std::string name_;
  bool hasManifest_ = false;
  std::optional<Facts> facts_;
  std::string header_;
};

}  // namespace

void retireEarlierBundle(OutputFiles& files, const std::filesystem::path& folder, const Bundle& bundle,
                         std::span<const CodeFile> newCode) {
  const std::string& name = bundle.name;
  const EarlierBundle earlier(folder, name);
  std::vector<std::string> code = earlier.codeFiles();
  for (const CodeFile& file : newCode) code.push_back(file.name);
  for (const std::string& file : code) {
    files.retire(file, [&](std::string_view contents) { return earlier.hasCode(file, contents); });
  }
  files.retire(name + ".weights.bin", [&](std::string_view contents) { return earlier.hasWeights(contents); });
  files.retire(name + ".weights.txt", [&](std::string_view text) { return earlier.hasWeightsAsText(text); });
  files.retire(name + "_instance.c", startsWith("/* Written by Ingot. Do not edit. */"));
  files.retire(name + "_instance.h",
               startsWith("/* One instance of the bundle " + name + " in static memory, written"));
  files.retire(name + "_observer.c", startsWith("/* The callbacks of the bundle " + name + ", written by Ingot."));
  files.retire(name + ".js", startsWith("// The bundle " + name + " for the web, written by Ingot."));
  files.retire(name + ".html", [](std::string_view text) {
    return mentions(text.substr(0, 256), R"(<meta name="generator" content="Ingot">)");
  });
  files.retire(name + ".layers.jsonl", [](std::string_view text) {
    return text.empty() || (text.starts_with(R"({"entry":")") && mentions(text, R"(","inputs":[)"));
  });
  files.retire(listingFileOf(name), [](std::string_view text) {
    return text.starts_with("entry ") && text.find('\n') == text.find("\nbuffers\n") && mentions(text, "\ninference\n");
  });
  for (const auto& [file, start, symbol] : bundle.conventions.companions) {
    if (earlier.declares(symbol) || bundle.debugging.files.contains(file)) files.retire(file, startsWith(start));
  }
  // Last, so that what a kill leaves is still vouched for.
  files.retire(name + ".h", [&](std::string_view) { return earlier.hasHeader(); });
  files.retire(name + ".json", [&](std::string_view) { return earlier.hasManifest(); });
}

}  // namespace ingot
