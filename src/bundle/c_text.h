// Values as C source.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/types.h"
#include "ingot/lengths.h"

namespace ingot {

/// Printable ASCII with nothing that could end or nest a comment, or make a trigraph.
std::string forComment(std::string_view text);

/// These are parenthesised if negative.
std::string integerLiteral(int64_t value);
std::string floatLiteral(double value);

/// In quotes, and in printable ASCII whatever bytes it holds.
std::string stringLiteral(std::string_view text);
/// For a comment, after a tensor's type. Empty if no axis varies.
std::string describeLengths(const std::vector<VaryingAxis>& varying);

}  // namespace ingot
