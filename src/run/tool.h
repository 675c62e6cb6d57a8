#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

/// A call of an outside program, which is sought in PATH.
struct Tool {
  std::string program;
  std::string package;  ///< Debian's, for the message if the program is missing.
  std::vector<std::string> arguments;
};

/// Runs it in `folder`, with no shell. If it fails, the error holds what it printed.
void runTool(const Tool& tool, const std::filesystem::path& folder);

/// A new folder, which goes when this does.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ingot
