// Values as C source.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/types.h"
#include "ingot/lengths.h"
#include "support/escaping.h"

namespace ingot {

/// These are parenthesised if negative.
std::string integerLiteral(int64_t value);
std::string floatLiteral(double value);

/// For a comment.
std::string describeType(const TensorType& type, const std::vector<VaryingAxis>& varying);

}  // namespace ingot
