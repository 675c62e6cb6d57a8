#include "model_compiler/words.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>

namespace ingot::model_compiler {
namespace {

template <typename Number, typename... Base>
std::optional<Number> parseWhole(std::string_view text, Base... base) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto [next, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return error == std::errc() && next == end ? std::optional(number) : std::nullopt;
}

}  // namespace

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
  return isHexadecimal ? parseWhole<int64_t>(text.substr(2), 16) : parseWhole<int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
  const std::optional<double> number = parseWhole<double>(text.substr(text.starts_with('+') ? 1 : 0));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace ingot::model_compiler
