#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ingot {

/// " (did you mean 'NAME'?)" for the known name nearest to a mistyped one, or nothing if none is near.
std::string suggestion(std::string_view mistyped, std::span<const std::string> known);

}  // namespace ingot
