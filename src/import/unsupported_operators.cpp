#include "import/unsupported_operators.h"

#include "support/error.h"

namespace ingot {

void UnsupportedOperators::add(std::string_view operatorName, std::string_view node, std::string_view reason) {
  Entry& entry = entries_[std::string(operatorName)];
  if (entry.count++ > 0) return;
  entry.node = node;
  entry.reason = reason;
}

void UnsupportedOperators::throwIfAny() const {
  if (empty()) return;
  std::string lines;
  for (const auto& [name, entry] : entries_) {
    const std::string nodes = entry.count == 1 ? "1 node," : fmt::format("{} nodes, such as", entry.count);
    lines += fmt::format("\n  {} ({} '{}'): {}", name, nodes, entry.node, entry.reason);
  }
  unsupported("the model uses {} unsupported operator{}:{}", entries_.size(), entries_.size() == 1 ? "" : "s", lines);
}

}  // namespace ingot
