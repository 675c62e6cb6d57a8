#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/staging_folder.h"

namespace ingot {

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// Files of one folder that appear together or not at all. Unless `commit` succeeds, the folder is left as it was.
class OutputFiles {
 public:
  /// Makes the folder, and its parents, if they are missing.
  explicit OutputFiles(const std::filesystem::path& folder);

  void add(const std::string& name, const std::function<void(const ByteSink&)>& write);
  void add(const std::string& name, std::span<const std::byte> contents);
  void add(const std::string& name, std::string_view text);
  /// Makes `commit` take away an old file of this name too, if there is one. A name that is also added is replaced.
  void remove(const std::string& name);

  /// Takes all the old files away before the first new one appears, so not even a kill leaves old beside new. They
  /// appear in the order of `add`, and leave in the reverse order of `add` and `remove`.
  void commit();

 private:
  struct File {
    std::filesystem::path path;
    std::filesystem::path staged;  ///< Empty for one that is only removed.
  };

  std::filesystem::path folder_;
  StagingFolder staging_;
  std::vector<File> files_;
};

}  // namespace ingot
