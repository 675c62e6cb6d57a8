#pragma once

#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "support/descriptor.h"

namespace ingot {

/// A hidden folder inside an output folder, for files that are not yet in their place. It goes with this object, or
/// with `removeAll`. One that outlives its process goes when the next is made beside it.
class StagingFolder {
 public:
  using Move = std::pair<std::filesystem::path, std::filesystem::path>;

  /// Makes `folder`, and its parents, if they are missing. They go too, unless `move` succeeds.
  explicit StagingFolder(const std::filesystem::path& folder);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  /// An unused path inside.
  std::filesystem::path newPath();
  /// Renames all the files in order, or none. No signal's handler runs in between.
  std::error_code move(const std::vector<Move>& moves);

  /// For the handler of a signal that ends the process. Other threads that use a staging folder then wait for good.
  static void removeAll() noexcept;

 private:
  std::error_code make(const std::filesystem::path& folder);
  void remove() const noexcept;

  /// Those that this object made, innermost first.
  std::vector<std::filesystem::path> newFolders_;
  std::filesystem::path path_;
  std::vector<std::filesystem::path> files_;
  /// Its lock tells other processes that this one is alive.
  Descriptor lock_;
  StagingFolder* next_ = nullptr;
};

[[noreturn]] void cannotWrite(const std::filesystem::path& path, std::error_code error);

}  // namespace ingot
