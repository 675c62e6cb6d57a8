#pragma once

#include "ingot/error.h"

namespace ingot {

/// Within a `catch`: throws the standard exception again, as an `Error`, which is all that the API's callers must
/// catch.
[[noreturn]] void rethrowAsError();

}  // namespace ingot
