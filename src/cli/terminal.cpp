#include "cli/terminal.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>
#include <utf8.h>

#include "system/system.h"

namespace ingot::cli {
namespace {

bool isHarmless(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  const bool controls = code < ' ' || within(0x7F, 0x9F);
  const bool reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return !controls && !reorders;
}

/// The bytes of the first character, or 0 if it is not harmless UTF-8.
size_t harmlessPrefix(std::string_view text) {
  const std::string_view start = text.substr(0, 4);
  auto next = start.begin();
  return utf8::find_invalid(start) != 0 && isHarmless(utf8::next(next, start.end())) ? next - start.begin() : 0;
}

std::string_view environmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

std::string printable(std::string_view text, bool keepNewlines) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = keepNewlines && text.front() == '\n' ? 1 : harmlessPrefix(text);
    safe += length > 0 ? text.substr(0, length) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

size_t lengthOf(std::string_view printableText) {
  return utf8::unchecked::distance(printableText.begin(), printableText.end());
}

bool isTerminal(std::FILE* stream) { return system::isTerminal(stream) && environmentValue("TERM") != "dumb"; }

size_t columnsOf(std::FILE* stream) { return system::terminalColumns(stream).value_or(80); }

std::string styled(std::string_view text, Style style, std::FILE* stream) {
  constexpr std::string_view codes[] = {"", "1", "36", "32", "1;31"};
  if (style == Style::Plain || text.empty() || !isTerminal(stream) || !environmentValue("NO_COLOR").empty()) {
    return std::string(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(style)], text);
}

}  // namespace ingot::cli
