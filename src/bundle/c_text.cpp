#include "bundle/c_text.h"

#include <fmt/format.h>

namespace ingot {
namespace {

std::string parenthesizedIfNegative(const std::string& number) {
  return number.starts_with('-') ? "(" + number + ")" : number;
}

}  // namespace

std::string forComment(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && std::string_view("*?\"\\").find(c) == std::string_view::npos;
    safe += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return safe;
}

std::string integerLiteral(int64_t value) { return parenthesizedIfNegative(std::to_string(value)); }

std::string floatLiteral(double value) {
  const std::string digits = fmt::format("{}", static_cast<float>(value));
  return parenthesizedIfNegative(digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f"));
}

std::string stringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    // An octal escape ends after three digits, where a hexadecimal one would take the next letter too.
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

std::string describeLengths(const std::vector<VaryingAxis>& varying) {
  std::string text;
  for (const auto& [axis, length, least] : varying) {
    text += fmt::format(", valid along axis {} up to \"{}\" ({} or more)", axis, forComment(length), least);
  }
  return text;
}

}  // namespace ingot
