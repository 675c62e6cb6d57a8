#include "support/identifier.h"

namespace ingot {

std::string legalIdentifier(std::string_view name) {
  const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
  const auto isLetter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  std::string legal = name.empty() || isDigit(name[0]) ? "A" : "";
  for (const char c : name) legal += isDigit(c) || isLetter(c) ? c : '_';
  return legal;
}

std::string upperCase(std::string_view text) {
  std::string upper;
  for (const char c : text) upper += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

}  // namespace ingot
