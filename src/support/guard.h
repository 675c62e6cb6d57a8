#pragma once

#include "ingot/error.h"

namespace ingot {

/// Within a `catch`: throws the standard exception again, as an `Error`.
[[noreturn]] void rethrowAsError();

/// Runs `work` for the public API, whose callers are promised that they need to catch only `Error`.
template <typename Work>
decltype(auto) guarded(Work&& work) {
  try {
    return work();
  } catch (const std::exception&) {
    rethrowAsError();
  }
}

}  // namespace ingot
