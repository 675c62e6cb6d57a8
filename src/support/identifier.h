#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// Every byte but a letter, digit or underscore becomes an underscore, and an `A` goes before a digit.
std::string legalIdentifier(std::string_view name);

/// Of the ASCII letters.
std::string upperCase(std::string_view text);

}  // namespace ingot
