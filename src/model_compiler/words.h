// Text to words and numbers, by the rules of LLVM's command lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::model_compiler {

/// At white space, but for what quotes or a backslash protect. Nothing is expanded.
std::vector<std::string> splitWords(std::string_view text);
std::vector<std::string> splitAtCommas(std::string_view text);

/// Replaces each @FILE by the words in that file.
std::vector<std::string> expandResponseFiles(const std::vector<std::string>& words);

/// Decimal, or hexadecimal after 0x.
std::optional<int64_t> parseInteger(std::string_view text);
/// Finite.
std::optional<double> parseReal(std::string_view text);

}  // namespace ingot::model_compiler
