#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ingot {

/// The application's function that a kernel of this description calls, if it is a custom operator's.
std::optional<std::string> customFunctionIn(std::string_view description);

}  // namespace ingot
