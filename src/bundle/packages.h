// A bundle's folder as a library of a build system.
#pragma once

#include "bundle/bundle.h"
#include "support/output_files.h"

namespace ingot {

/// With what its package needs: a wrapper, and code as source, which every such system builds without being told how.
CompileOptions withPackageNeeds(CompileOptions options);

/// Adds the files of the bundle's package, if it has one, and retires those of any earlier one of this bundle's.
void addPackage(OutputFiles& files, const Bundle& bundle);

}  // namespace ingot
