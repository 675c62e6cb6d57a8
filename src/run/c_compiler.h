#pragma once

#include "codegen/codegen.h"

namespace ingot {

/// What the target's usual C compiler makes of `source`, which may include the header of that name and
/// text. Any warning is an error.
ObjectCode compiledFromC(ObjectCode source, const std::pair<std::string, std::string>& header, const Target& target);

}  // namespace ingot
