#include "import/onnx/attributes.h"

#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/suggestion.h"

namespace ingot::onnx {
namespace {

std::optional<int64_t> opsetAfter(std::string_view relation, std::string_view entry) {
  const size_t at = entry.find(relation);
  if (at == std::string_view::npos) return std::nullopt;
  int64_t opset = 0;
  std::from_chars(&entry[at + relation.size()], std::to_address(entry.end()), opset);
  return opset;
}

}  // namespace

void checkAttribute(std::string_view name, std::string_view known, int64_t opset) {
  // Tools keep their own notes under such names, and the first opsets had a hint on memory.
  if (name.starts_with("__") || (name == "consumed_inputs" && opset < 6)) return;
  std::vector<std::string> others;
  while (!known.empty()) {
    const std::string_view entry = known.substr(0, known.find(' '));
    known.remove_prefix(std::min(entry.size() + 1, known.size()));
    if (others.emplace_back(entry.substr(0, entry.find_first_of("<>"))) != name) continue;
    if (const auto first = opsetAfter(">=", entry); first && opset < *first) {
      invalid("it has no attribute '{}' in the model's opset {}, only from opset {} on", name, opset, *first);
    }
    if (const auto end = opsetAfter("<", entry); end && opset >= *end) {
      invalid("it has no attribute '{}' in the model's opset {}, only before opset {}", name, opset, *end);
    }
    return;
  }
  invalid("it has no attribute '{}'{}", name, suggestion(name, others));
}

}  // namespace ingot::onnx
