#include "support/yaml.h"

#include <algorithm>

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>

#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace {

YamlNode yamlNodeOf(llvm::yaml::Node* node, const llvm::SourceMgr& sources, int depth) {
  if (!node || llvm::isa<llvm::yaml::NullNode>(node)) return {};
  if (depth > limits::nesting) overLimit("the YAML is nested more than {} deep", limits::nesting);
  const llvm::SMLoc start = node->getSourceRange().Start;
  YamlNode result{.line = sources.FindBufferContainingLoc(start) ? static_cast<int>(sources.FindLineNumber(start)) : 0};
  if (auto* scalar = llvm::dyn_cast<llvm::yaml::ScalarNode>(node)) {
    llvm::SmallString<64> storage;
    result.text = scalar->getValue(storage).str();
  } else if (auto* block = llvm::dyn_cast<llvm::yaml::BlockScalarNode>(node)) {
    result.text = block->getValue().str();
  } else if (auto* list = llvm::dyn_cast<llvm::yaml::SequenceNode>(node)) {
    for (llvm::yaml::Node& item : *list) result.items.push_back(yamlNodeOf(&item, sources, depth + 1));
  } else if (auto* map = llvm::dyn_cast<llvm::yaml::MappingNode>(node)) {
    for (llvm::yaml::KeyValueNode& item : *map) {
      std::string key = yamlNodeOf(item.getKey(), sources, depth + 1).text;
      result.items.emplace_back(yamlNodeOf(item.getValue(), sources, depth + 1)).key = std::move(key);
    }
  } else {
    unsupported("line {}: YAML's aliases are not supported", result.line);
  }
  return result;
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &YamlNode::key);
  return found == items.end() ? nullptr : &*found;
}

std::vector<YamlNode> parseYaml(std::string_view text) {
  if (text.size() > limits::yamlBytes) overLimit("the YAML has more than {} bytes", limits::yamlBytes);
  std::string problem;
  llvm::SourceMgr sources;
  sources.setDiagHandler(
      [](const llvm::SMDiagnostic& diagnostic, void* context) {
        auto& first = *static_cast<std::string*>(context);
        if (first.empty()) first = fmt::format("line {}: {}", diagnostic.getLineNo(), diagnostic.getMessage().str());
      },
      &problem);
  // The scanner knows the end of a document only if a line ends after it.
  const std::string terminated = std::string(text) + '\n';
  llvm::yaml::Stream stream(terminated, sources);
  std::vector<YamlNode> documents;
  for (llvm::yaml::Document& document : stream) documents.push_back(yamlNodeOf(document.getRoot(), sources, 0));
  if (stream.failed()) invalid("this is not YAML in UTF-8: {}", problem);
  return documents;
}

std::string yamlString(std::string_view text) { return '"' + llvm::yaml::escape(text) + '"'; }

}  // namespace ingot
