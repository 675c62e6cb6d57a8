#include "support/suggestion.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace ingot {
namespace {

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view mistyped, std::span<const std::string> known) {
  std::string text;
  size_t nearest = mistyped.size() / 3 + 2;
  for (const std::string& name : known) {
    const size_t distance = editDistance(mistyped, name);
    if (distance >= nearest) continue;
    nearest = distance;
    text = " (did you mean '" + name + "'?)";
  }
  return text;
}

}  // namespace ingot
