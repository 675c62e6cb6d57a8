#include "support/output_files.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <mutex>
#include <ranges>
#include <set>

#include "support/bytes.h"
#include "support/error.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

OutputFiles::OutputFiles(const fs::path& folder) : folder_(folder.empty() ? "." : folder), staging_(folder_) {}

void OutputFiles::add(const std::string& name, const std::function<void(const ByteSink&)>& write) {
  File added{folder_ / name, staging_.newPath()};
  const auto check = [&](bool succeeded) {
    if (!succeeded) cannotWrite(added.path, {errno, std::generic_category()});
  };
  std::unique_ptr<std::FILE, CloseFile> file(std::fopen(added.staged.c_str(), "wbe"));
  check(file != nullptr);
  write([&](std::span<const std::byte> bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
  });
  check(std::fclose(file.release()) == 0);
  files_.push_back(std::move(added));
}

void OutputFiles::add(const std::string& name, std::span<const std::byte> contents) {
  add(name, [&](const ByteSink& sink) { sink(contents); });
}

void OutputFiles::add(const std::string& name, std::string_view text) { add(name, asBytes(text)); }

void OutputFiles::remove(const std::string& name) { files_.push_back({folder_ / name}); }

void OutputFiles::commit() {
  // Two threads that write the same files would each look for old ones before the other has moved any.
  static std::mutex oneAtATime;
  const std::scoped_lock lock(oneAtATime);

  std::vector<StagingFolder::Move> moves;
  std::set<fs::path> leaving;
  for (const File& file : std::views::reverse(files_)) {
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(file.path, ignored);
    if (fs::is_regular_file(status) || fs::is_symlink(status)) {
      if (leaving.insert(file.path).second) moves.emplace_back(file.path, staging_.newPath());
    } else if (fs::exists(status) && !file.staged.empty()) {
      systemError("cannot write {}: it is not a regular file", file.path.string());
    }
  }
  for (const File& file : files_) {
    if (!file.staged.empty()) moves.emplace_back(file.staged, file.path);
  }
  if (const std::error_code error = staging_.move(moves)) cannotWrite(folder_, error);
}

}  // namespace ingot
