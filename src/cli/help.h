#pragma once

#include <cstdio>
#include <span>

#include "cli/command.h"

namespace ingot::cli {

void printProgramHelp(std::span<const Command> commands, std::FILE* stream);
void printCommandHelp(const Command& command);

}  // namespace ingot::cli
