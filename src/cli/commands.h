// One file a command. An `Error` from one becomes the message and the exit status.
#pragma once

#include "cli/command.h"

namespace ingot::cli {

Command compileCommand();
Command inspectCommand();
Command runCommand();
Command profileCommand();
Command verifyCommand();
Command planCommand();
Command targetsCommand();

}  // namespace ingot::cli
