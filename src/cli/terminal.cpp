#include "cli/terminal.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace ingot::cli {
namespace {

bool continuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

bool isHarmless(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  const bool controls = code < ' ' || within(0x7F, 0x9F);
  const bool reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return !controls && !reorders && !within(0xD800, 0xDFFF) && code <= 0x10FFFF;
}

/// The bytes of the first character, or 0 if it is not harmless UTF-8.
size_t harmlessPrefix(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return isHarmless(lead) ? 1 : 0;
  if (length == 1 || length > std::min<size_t>(4, text.size())) return 0;
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!continuesCharacter(byte)) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr char32_t leastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= leastOfLength[length] && isHarmless(code) ? length : 0;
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
  return printableText.size() - std::ranges::count_if(printableText, continuesCharacter);
}

bool isTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0 && environmentValue("TERM") != "dumb"; }

size_t columnsOf(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string styled(std::string_view text, Style style, std::FILE* stream) {
  constexpr std::string_view codes[] = {"", "1", "36", "32", "1;31"};
  if (style == Style::Plain || text.empty() || !isTerminal(stream) || !environmentValue("NO_COLOR").empty()) {
    return std::string(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(style)], text);
}

}  // namespace ingot::cli
