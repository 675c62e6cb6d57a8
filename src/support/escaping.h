// Any text, made safe for C source.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// Printable ASCII with nothing that could end or nest a comment, or make a trigraph.
std::string forComment(std::string_view text);

/// In quotes, and in printable ASCII whatever bytes it holds.
std::string stringLiteral(std::string_view text);

}  // namespace ingot
