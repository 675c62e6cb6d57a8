#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "codegen/codegen.h"

namespace ingot {

/// What a bundle's files are made from.
struct Bundle {
  /// One that `legalBundleName` leaves alone.
  std::string name;
  const Program& program;
  const Target& target;
  const ObjectCode& code;
  int64_t macs = 0;
};

std::string headerOf(const Bundle& bundle);
std::string manifestOf(const Bundle& bundle);

/// Writes all the files, or leaves the folder as it was.
void writeBundle(const Bundle& bundle, const std::filesystem::path& folder);

}  // namespace ingot
