// Text to words, by the rules of LLVM's command lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// At white space, but for what quotes or a backslash protect. Nothing is expanded.
std::vector<std::string> splitWords(std::string_view text);

/// Replaces each @FILE by the words in that file.
std::vector<std::string> expandResponseFiles(const std::vector<std::string>& words);

}  // namespace ingot
