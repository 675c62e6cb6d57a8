#pragma once

#include <memory>

#include "codegen/jit.h"
#include "run/finished_bundle.h"
#include "run/runner.h"

namespace ingot {

/// Loads the very object that a bundle would hold. The target must be one that `runsOnHost`.
std::unique_ptr<Runner> makeInProcessRunner(const Program& program, const Target& target, const RunOptions& options);

std::unique_ptr<Runner> makeBundleRunner(const FinishedBundle& bundle);

/// With these imports, and the libraries' functions that the code lists.
LoadedObject linkIntoProcess(const ObjectCode& code, std::map<std::string, void*> imports = {});

}  // namespace ingot
