// Text to lists and numbers, by the rules of LLVM's command lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::model_compiler {

std::vector<std::string> splitAtCommas(std::string_view text);

/// Decimal, or hexadecimal after 0x.
std::optional<int64_t> parseInteger(std::string_view text);
/// Finite.
std::optional<double> parseReal(std::string_view text);

}  // namespace ingot::model_compiler
