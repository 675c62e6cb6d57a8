// The files that `ingot plan` writes.
#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "support/output_files.h"

namespace ingot::cli {

/// They replace only files of their own kind, and all are complete before any appears.
class PlanFiles {
 public:
  void addTable(const std::filesystem::path& path, std::string_view csv);
  void addDrawing(const std::filesystem::path& path, std::string_view svg);
  void commit();

 private:
  /// Writes through a link, and straight into a pipe or a device, rather than replacing it.
  void add(const std::filesystem::path& path, std::string_view text, const Recognizer& isIngots);

  std::map<std::filesystem::path, OutputFiles> folders_;
};

}  // namespace ingot::cli
