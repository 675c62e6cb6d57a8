// The one place where the public options that concern Glow become the neutral ones of the folders above.
#pragma once

#include "bundle/bundle.h"
#include "import/import.h"
#include "ingot/compile.h"

namespace ingot::glow {

void translate(const ModelOptions& options, ImportOptions& importing);
/// Changes Ingot's own conventions, whose one instrument is its callbacks.
void translate(const CompileOptions& options, Conventions& conventions);

/// Fills in the fields that concern Glow.
void describe(const Bundle& bundle, BundleInfo& info);

}  // namespace ingot::glow
