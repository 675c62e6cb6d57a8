// Text on its way to a terminal.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace ingot::cli {

/// With control characters, marks that reorder text, and bytes that are not UTF-8 escaped, so that a model's text
/// cannot drive the terminal.
std::string printable(std::string_view text, bool keepNewlines = false);
/// In characters.
size_t lengthOf(std::string_view printableText);

/// Whether the stream is a terminal that understands escape sequences.
bool isTerminal(std::FILE* stream);
/// 80 for anything but a terminal.
size_t columnsOf(std::FILE* stream);

enum class Style : uint8_t { Plain, Strong, Accent, Good, Bad };

/// The text as it is, unless the stream is a terminal and NO_COLOR is unset or empty.
std::string styled(std::string_view text, Style style, std::FILE* stream = stdout);

}  // namespace ingot::cli
