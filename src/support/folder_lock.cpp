#include "support/folder_lock.h"

#include <tuple>
#include <utility>

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>

#include "support/error.h"
#include "support/interruption.h"

namespace ingot {
namespace {

std::recursive_mutex writers;

bool isMissing(const std::filesystem::path& path) {
  std::error_code error;
  return symlink_status(path, error).type() == std::filesystem::file_type::not_found &&
         error != std::errc::not_a_directory;
}

bool isStillAt(int descriptor, const std::filesystem::path& path) {
  llvm::sys::fs::file_status opened;
  llvm::sys::fs::file_status named;
  return !status(descriptor, opened) && !status(path.string(), named) && equivalent(opened, named);
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder) : amongThreads_(writers), file_(folder / ".ingot-lock") {
  for (auto path = folder; path.has_relative_path() && isMissing(path); path = path.parent_path()) {
    if (path.filename() != "..") newFolders_.push_back(path);
  }
  if (const std::error_code error = acquire(folder)) {
    release();
    systemError("cannot write {}: {}", folder.string(), error.message());
  }
}

FolderLock::~FolderLock() { release(); }

std::error_code FolderLock::acquire(const std::filesystem::path& folder) {
  // Each holder removes the file, so the one that was waited for may no longer count.
  for (std::error_code error;;) {
    if (create_directories(folder, error); error) return error;
    error = llvm::sys::fs::openFileForWrite(file_.string(), descriptor_, llvm::sys::fs::CD_OpenAlways);
    if (error) return error;
    error = llvm::sys::fs::lockFile(descriptor_);
    excludesProcesses_ = !error;
    const bool isBusy = error == std::errc::interrupted || error == std::errc::resource_deadlock_would_occur;
    if (!isBusy && isStillAt(descriptor_, file_)) return {};
    std::ignore = llvm::sys::Process::SafelyCloseFileDescriptor(std::exchange(descriptor_, -1));
    if (error == std::errc::resource_deadlock_would_occur) return error;
    InterruptionGuard::check();
  }
}

void FolderLock::release() {
  std::error_code ignored;
  if (descriptor_ >= 0) {
    remove(file_, ignored);
    std::ignore = llvm::sys::Process::SafelyCloseFileDescriptor(descriptor_);
  }
  for (const std::filesystem::path& folder : newFolders_) {
    if (is_directory(folder, ignored)) remove(folder, ignored);
  }
}

}  // namespace ingot
