#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ingot::memory {

/// The encodings have iconv's names. Gives nothing if the text is not valid in the first.
std::optional<std::string> recode(std::string_view text, const char* from, const char* to);

}  // namespace ingot::memory
