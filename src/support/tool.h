#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"

namespace ingot {

using Words = std::vector<std::string>;

inline Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// A call of an outside program, which is sought in PATH.
struct Tool {
  std::string program;
  std::string package;  ///< Debian's, for the message if the program is missing; or empty.
  Words arguments;
};

/// No shell is involved. If it fails, the error holds what it printed.
void runTool(const Tool& tool);

/// A file that `program` should have written.
SharedBytes readResult(const std::string& program, const std::filesystem::path& file);

bool isInstalled(const std::string& program);

/// Whether a word of the program's file name ends in `name`, as for "clang" in "/opt/bin/clang++-22" and "armclang".
bool isProgramLike(const std::string& program, std::string_view name);

/// A new folder, which goes when this does.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view contents) const;
  /// Makes the words that begin with "./" name files of this folder.
  Tool locate(Tool tool) const;

 private:
  std::filesystem::path path_;
};

}  // namespace ingot
