#pragma once

#include <filesystem>

#include "support/bytes.h"

namespace ingot {

/// A regular file's contents, mapped read-only.
SharedBytes mapFile(const std::filesystem::path& path);

}  // namespace ingot
