#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/folder_lock.h"
#include "support/interruption.h"

namespace ingot {

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// Tells from a file's contents that Ingot wrote it. It may throw `Error` for "no".
using Recognizer = std::function<bool(std::string_view contents)>;

Recognizer startsWith(std::string start);

/// Refuses now what `OutputFiles` would refuse later.
void checkReplaceable(const std::filesystem::path& path, const Recognizer& isIngots);

/// Files of one folder that appear together or not at all, and that replace only what Ingot wrote. Unless `commit`
/// succeeds, the folder is left as it was. Other writers wait while this lives.
class OutputFiles {
 public:
  /// Makes the folder, and its parents, if they are missing. The `inputs` are never replaced or removed.
  explicit OutputFiles(const std::filesystem::path& folder, std::vector<std::filesystem::path> inputs = {});
  ~OutputFiles();

  /// Makes `commit` take away the old file of this name, if Ingot wrote it. They leave in the order of these calls.
  void retire(const std::string& name, const Recognizer& isIngots);

  void add(const std::string& name, const std::function<void(const ByteSink&)>& write);
  void add(const std::string& name, std::span<const std::byte> contents);
  void add(const std::string& name, std::string_view text);

  /// Refuses if anything but a retired or an empty file is in the way. The old files all leave before the first new one
  /// appears, so not even a kill leaves old beside new. They appear in the order of `add`.
  void commit();

 private:
  struct Move {
    std::filesystem::path from;
    std::filesystem::path to;
  };

  bool isInput(const std::filesystem::path& path) const;
  bool isLeaving(const std::filesystem::path& path) const;
  std::filesystem::path newStagedPath();

  InterruptionGuard guard_;
  std::filesystem::path folder_;
  FolderLock lock_;
  std::vector<std::filesystem::path> inputs_;
  /// A hidden folder inside, for files that are not yet in their place, or no longer.
  std::filesystem::path staging_;
  int stagedCount_ = 0;
  std::vector<Move> leaving_;
  std::vector<Move> arriving_;
};

}  // namespace ingot
