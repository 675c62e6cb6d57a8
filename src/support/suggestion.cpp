#include "support/suggestion.h"

#include <llvm/ADT/StringRef.h>

namespace ingot {

std::string suggestion(std::string_view mistyped, std::span<const std::string> known) {
  std::string text;
  size_t nearest = mistyped.size() / 3 + 2;
  for (const std::string& name : known) {
    const size_t distance = llvm::StringRef(mistyped).edit_distance(name);
    if (distance >= nearest) continue;
    nearest = distance;
    text = " (did you mean '" + name + "'?)";
  }
  return text;
}

}  // namespace ingot
