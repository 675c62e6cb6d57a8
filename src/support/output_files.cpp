#include "support/output_files.h"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/format.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/raw_ostream.h>

#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view stagingPrefix = ".ingot-";
constexpr size_t stagingDigits = 6;

void checkWritten(const fs::path& path, std::error_code error) {
  if (error) systemError("cannot write {}: {}", path.string(), error.message());
}

/// Ingot writes no links.
bool isRecognized(const fs::path& path, const Recognizer& isIngots) try {
  std::error_code ignored;
  return fs::is_regular_file(fs::symlink_status(path, ignored)) && isIngots(mapFile(path).text());
} catch (const Error&) {
  return false;
}

bool holdsAnything(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return fs::exists(status) && !(fs::is_regular_file(status) && fs::is_empty(path, ignored));
}

[[noreturn]] void refuseToReplace(const std::vector<std::string>& paths) {
  systemError("cannot write {}: what is there is not as Ingot wrote it; move it away, or choose another name or folder",
              fmt::join(paths, ", "));
}

/// Removes the staging folders of writers that were killed. One with anything but numbered files is somebody else's.
void sweep(const fs::path& folder) {
  const auto isNumbered = [](const fs::path& file) {
    return file.filename().string().find_first_not_of("0123456789") == std::string::npos;
  };
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(stagingPrefix) || name.size() != stagingPrefix.size() + stagingDigits) continue;
    if (!fs::is_directory(entry.symlink_status(error))) continue;
    if (std::ranges::all_of(fs::directory_iterator(entry, error), isNumbered)) fs::remove_all(entry, error);
  }
}

}  // namespace

Recognizer startsWith(std::string start) {
  return [start = std::move(start)](std::string_view contents) { return contents.starts_with(start); };
}

void checkReplaceable(const fs::path& path, const Recognizer& isIngots) {
  if (holdsAnything(path) && !isRecognized(path, isIngots)) refuseToReplace({path.string()});
}

OutputFiles::OutputFiles(const fs::path& folder, std::vector<fs::path> inputs)
    : folder_(folder.empty() ? "." : folder), lock_(folder_), inputs_(std::move(inputs)) {
  if (lock_.excludesProcesses()) sweep(folder_);
  std::error_code error;
  do {
    staging_ = folder_ / fmt::format("{}{:0{}}", stagingPrefix, std::random_device()() % 1'000'000, stagingDigits);
  } while (!fs::create_directory(staging_, error) && !error);
  checkWritten(folder_, error);
}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

bool OutputFiles::isInput(const fs::path& path) const {
  std::error_code missing;
  return std::ranges::any_of(inputs_, [&](const fs::path& input) { return fs::equivalent(input, path, missing); });
}

bool OutputFiles::isLeaving(const fs::path& path) const { return std::ranges::count(leaving_, path, &Move::from) > 0; }

fs::path OutputFiles::newStagedPath() { return staging_ / std::to_string(stagedCount_++); }

void OutputFiles::retire(const std::string& name, const Recognizer& isIngots) {
  const fs::path path = folder_ / name;
  if (!isLeaving(path) && !isInput(path) && isRecognized(path, isIngots)) leaving_.push_back({path, newStagedPath()});
}

void OutputFiles::add(const std::string& name, const std::function<void(const ByteSink&)>& write) {
  const Move arrival{newStagedPath(), folder_ / name};
  if (isInput(arrival.to)) {
    usageError("the output would replace its own input {}; choose another name or folder", arrival.to.string());
  }
  std::error_code error;
  llvm::raw_fd_ostream file(arrival.from.string(), error);
  checkWritten(arrival.to, error);
  // A stream that goes with an error ends the process.
  const llvm::scope_exit forgetError([&] {
    file.flush();
    file.clear_error();
  });
  write([&](std::span<const std::byte> bytes) {
    InterruptionGuard::check();
    file << asText(bytes);
    checkWritten(arrival.to, file.error());
  });
  file.close();
  checkWritten(arrival.to, file.error());
  arriving_.push_back(arrival);
}

void OutputFiles::add(const std::string& name, std::span<const std::byte> contents) {
  add(name, [&](const ByteSink& sink) { sink(contents); });
}

void OutputFiles::add(const std::string& name, std::string_view text) { add(name, asBytes(text)); }

void OutputFiles::commit() {
  InterruptionGuard::check();
  std::vector<std::string> obstacles;
  for (const Move& arrival : arriving_) {
    if (!isLeaving(arrival.to) && holdsAnything(arrival.to)) obstacles.push_back(arrival.to.string());
  }
  if (!obstacles.empty()) refuseToReplace(obstacles);

  for (const Move& arrival : arriving_) {
    std::error_code error;
    fs::create_directories(arrival.to.parent_path(), error);
    checkWritten(arrival.to, error);
  }

  std::vector<Move> moves = leaving_;
  moves.insert(moves.end(), arriving_.begin(), arriving_.end());
  for (size_t done = 0; done < moves.size(); ++done) {
    std::error_code error;
    fs::rename(moves[done].from, moves[done].to, error);
    for (std::error_code ignored; error && done > 0; --done) {
      fs::rename(moves[done - 1].to, moves[done - 1].from, ignored);
    }
    checkWritten(folder_, error);
  }
}

}  // namespace ingot
