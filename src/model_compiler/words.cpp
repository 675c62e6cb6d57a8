#include "model_compiler/words.h"

#include <algorithm>
#include <cmath>

#include "support/number.h"

namespace ingot::model_compiler {

std::vector<std::string> splitAtCommas(std::string_view text) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::optional<int64_t> parseInteger(std::string_view text) {
  const bool isHexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return isHexadecimal ? numberIn<int64_t>(text.substr(2), 16) : numberIn<int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
  const std::optional<double> number = numberIn<double>(text.substr(text.starts_with('+') ? 1 : 0));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace ingot::model_compiler
