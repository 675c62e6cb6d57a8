#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// Files of one folder that appear together or not at all. Unless `commit` succeeds, the folder is left as it was.
class OutputFiles {
 public:
  /// Makes the folder, and its parents, if they are missing.
  explicit OutputFiles(const std::filesystem::path& folder);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  void add(const std::string& name, const std::function<void(const ByteSink&)>& write);
  void add(const std::string& name, std::span<const std::byte> contents);
  void add(const std::string& name, std::string_view text);

  /// Takes all the old files away before the first new one appears, so not even a kill leaves old beside new. They
  /// appear in the order of `add`, and leave in reverse.
  void commit();

 private:
  void cleanUp() noexcept;

  std::filesystem::path folder_;
  /// Those that this object made, innermost first.
  std::vector<std::filesystem::path> newFolders_;
  std::filesystem::path staging_;
  std::vector<std::string> names_;
};

}  // namespace ingot
