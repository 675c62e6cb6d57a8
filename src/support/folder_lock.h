#pragma once

#include <filesystem>
#include <mutex>
#include <vector>

namespace ingot {

/// Waits until no other thread or process of Ingot's writes into a folder. A thread may lock several, but each once.
class FolderLock {
 public:
  /// Makes the folder, and its parents, if they are missing. They go again if they stay empty.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Not so on a file system without locks.
  bool excludesProcesses() const { return excludesProcesses_; }

 private:
  std::error_code acquire(const std::filesystem::path& folder);
  void release();

  /// The file's lock belongs to the whole process.
  std::unique_lock<std::recursive_mutex> amongThreads_;
  std::filesystem::path file_;
  int descriptor_ = -1;
  bool excludesProcesses_ = false;
  /// Innermost first.
  std::vector<std::filesystem::path> newFolders_;
};

}  // namespace ingot
