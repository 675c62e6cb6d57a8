#pragma once

#include <filesystem>
#include <span>

#include "bundle/bundle.h"
#include "support/output_files.h"

namespace ingot {

/// Retires what any release of Ingot wrote into `folder` for a bundle of the same name, since none of it would fit the
/// new code. The headers that bundles share are not among that.
void retireEarlierBundle(OutputFiles& files, const std::filesystem::path& folder, const Bundle& bundle,
                         std::span<const CodeFile> newCode);

}  // namespace ingot
