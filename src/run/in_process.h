#pragma once

#include <memory>

#include "codegen/jit.h"
#include "run/runner.h"

namespace ingot {

/// The target must be one that `runsOnHost`.
std::unique_ptr<Runner> makeInProcessRunner(ObjectCode code, const EntryPoint& entry, const Target& target,
                                            const RunOptions& options);

/// With these imports, and the libraries' functions that the code lists.
LoadedObject linkIntoProcess(const ObjectCode& code, std::map<std::string, void*> imports = {});

}  // namespace ingot
