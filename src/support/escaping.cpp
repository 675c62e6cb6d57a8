#include "support/escaping.h"

#include <fmt/core.h>

namespace ingot {

std::string forComment(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && std::string_view("*?\"\\").find(c) == std::string_view::npos;
    safe += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return safe;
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

}  // namespace ingot
