// Usage errors for words that mean nothing, with what may have been meant.
#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace ingot::cli {

const Command& commandNamed(const std::string& word, std::span<const Command> commands);
[[noreturn]] void refuseArgument(const std::string& word, const Command& command, std::span<const Command> commands);

}  // namespace ingot::cli
