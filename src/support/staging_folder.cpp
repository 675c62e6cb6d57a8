#include "support/staging_folder.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "support/error.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view namePattern = ".ingot-XXXXXX";

/// Guards the list of living folders and their members. A mutex could not be taken in a signal's handler.
std::atomic_flag listIsHeld;
StagingFolder* firstLiving = nullptr;

void holdList() {
  while (listIsHeld.test_and_set(std::memory_order_acquire)) poll(nullptr, 0, 1);
}

/// Holds the list, and defers this thread's signals, whose handlers would wait for it.
class Undisturbed {
 public:
  Undisturbed() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
    holdList();
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    listIsHeld.clear(std::memory_order_release);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t before_{};
};

Descriptor openFolder(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/// Stops quietly at what cannot be read.
std::vector<fs::path> entriesOf(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

/// Leaves a folder that is in use, or that holds anything but numbered files and so is somebody else's.
void removeIfDead(const fs::path& folder) {
  const Descriptor lock = openFolder(folder);
  if (!lock || flock(lock.number(), LOCK_EX | LOCK_NB) != 0) return;
  const std::vector<fs::path> files = entriesOf(folder);
  for (const fs::path& file : files) {
    if (file.stem().native().find_first_not_of("0123456789") != std::string::npos) return;
  }
  for (const fs::path& file : files) unlinkat(lock.number(), file.filename().c_str(), 0);
  rmdir(folder.c_str());
}

void sweep(const fs::path& folder) {
  for (const fs::path& entry : entriesOf(folder)) {
    const std::string name = entry.filename().string();
    if (name.size() == namePattern.size() && name.starts_with(namePattern.substr(0, namePattern.find('X')))) {
      removeIfDead(entry);
    }
  }
}

/// Innermost first.
std::vector<fs::path> missingFolders(const fs::path& folder) {
  const auto isMissing = [](const fs::path& path) {
    std::error_code error;
    return fs::symlink_status(path, error).type() == fs::file_type::not_found && error != std::errc::not_a_directory;
  };
  std::vector<fs::path> missing;
  for (fs::path path = folder; path.has_relative_path() && isMissing(path); path = path.parent_path()) {
    if (path.filename() != "..") missing.push_back(path);
  }
  return missing;
}

}  // namespace

void cannotWrite(const fs::path& path, std::error_code error) {
  systemError("cannot write {}: {}", path.string(), error.message());
}

StagingFolder::StagingFolder(const fs::path& folder) {
  sweep(folder);
  const Undisturbed undisturbed;
  if (const std::error_code error = make(folder)) {
    remove();
    cannotWrite(folder, error);
  }
  next_ = std::exchange(firstLiving, this);
}

std::error_code StagingFolder::make(const fs::path& folder) {
  newFolders_ = missingFolders(folder);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return error;
  // Until it is locked, another's sweep may take the new folder for a dead one.
  do {
    std::string path = (folder / namePattern).string();
    if (!mkdtemp(path.data())) return {errno, std::generic_category()};
    path_ = path;
    lock_ = openFolder(path_);
    // Where the file system has no locks, nothing is swept either.
    if (lock_) flock(lock_.number(), LOCK_EX);
  } while (!fs::exists(path_, error) && !error);
  return error;
}

StagingFolder::~StagingFolder() {
  const Undisturbed undisturbed;
  remove();
  StagingFolder** link = &firstLiving;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

fs::path StagingFolder::newPath() {
  const Undisturbed undisturbed;
  return files_.emplace_back(path_ / std::to_string(files_.size()));
}

std::error_code StagingFolder::move(const std::vector<Move>& moves) {
  const Undisturbed undisturbed;
  for (size_t done = 0; done < moves.size(); ++done) {
    std::error_code error;
    fs::rename(moves[done].first, moves[done].second, error);
    if (!error) continue;
    for (std::error_code ignored; done-- > 0;) fs::rename(moves[done].second, moves[done].first, ignored);
    return error;
  }
  newFolders_.clear();
  return {};
}

void StagingFolder::remove() const noexcept {
  for (const fs::path& file : files_) unlink(file.c_str());
  rmdir(path_.c_str());
  for (const fs::path& folder : newFolders_) rmdir(folder.c_str());
}

void StagingFolder::removeAll() noexcept {
  holdList();
  for (const StagingFolder* folder = firstLiving; folder; folder = folder->next_) folder->remove();
}

}  // namespace ingot
