// Values as C source.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/types.h"
#include "ingot/lengths.h"
#include "support/escaping.h"

namespace ingot {

/// These are parenthesised if negative.
std::string integerLiteral(int64_t value);
std::string floatLiteral(double value);

/// For a comment, after a tensor's type. Empty if no axis varies.
std::string describeLengths(const std::vector<VaryingAxis>& varying);

}  // namespace ingot
