#pragma once

#include <filesystem>

#include "support/bytes.h"

namespace ingot {

/// A regular file's contents. Only a large one is really mapped, since a mapping changes with the file, and touching
/// one whose file was cut short ends the process.
SharedBytes mapFile(const std::filesystem::path& path);

}  // namespace ingot
