#include "support/output_files.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "support/error.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

std::error_code lastError() { return {errno, std::generic_category()}; }

[[noreturn]] void cannotWrite(const fs::path& path, std::error_code error) {
  systemError("cannot write {}: {}", path.string(), error.message());
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

OutputFiles::OutputFiles(const fs::path& folder) : folder_(folder.empty() ? "." : folder) {
  std::error_code error;
  const auto isMissing = [&](const fs::path& path) {
    return fs::symlink_status(path, error).type() == fs::file_type::not_found && error != std::errc::not_a_directory;
  };
  for (fs::path path = folder_; path.has_relative_path() && isMissing(path); path = path.parent_path()) {
    if (path.filename() != "..") newFolders_.push_back(path);
  }
  fs::create_directories(folder_, error);
  std::string pattern = (folder_ / ".ingot-XXXXXX").string();
  if (!error && !mkdtemp(pattern.data())) error = lastError();
  if (error) {
    cleanUp();
    cannotWrite(folder_, error);
  }
  staging_ = pattern;
}

OutputFiles::~OutputFiles() { cleanUp(); }

void OutputFiles::cleanUp() noexcept {
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
  for (const fs::path& folder : newFolders_) fs::remove(folder, ignored);
}

void OutputFiles::add(const std::string& name, const std::function<void(const ByteSink&)>& write) {
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    const std::error_code error = lastError();
    cannotWrite(folder_ / name, error);
  };
  std::unique_ptr<std::FILE, CloseFile> file(std::fopen((staging_ / std::to_string(names_.size())).c_str(), "wb"));
  check(file != nullptr);
  write([&](std::span<const std::byte> bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
  });
  check(std::fclose(file.release()) == 0);
  names_.push_back(name);
}

void OutputFiles::add(const std::string& name, std::span<const std::byte> contents) {
  add(name, [&](const ByteSink& sink) { sink(contents); });
}

void OutputFiles::add(const std::string& name, std::string_view text) { add(name, std::as_bytes(std::span(text))); }

void OutputFiles::commit() {
  std::vector<std::pair<fs::path, fs::path>> moves;
  std::error_code error;
  for (size_t i = names_.size(); i-- > 0;) {
    const fs::path path = folder_ / names_[i];
    const fs::file_status status = fs::symlink_status(path, error);
    if (!fs::exists(status)) continue;
    if (!fs::is_regular_file(status) && !fs::is_symlink(status)) {
      systemError("cannot write {}: it is not a regular file", path.string());
    }
    moves.emplace_back(path, staging_ / fmt::format("{}.old", i));
  }
  for (size_t i = 0; i < names_.size(); ++i) moves.emplace_back(staging_ / std::to_string(i), folder_ / names_[i]);

  for (size_t done = 0; done < moves.size(); ++done) {
    fs::rename(moves[done].first, moves[done].second, error);
    if (!error) continue;
    for (std::error_code ignored; done-- > 0;) fs::rename(moves[done].second, moves[done].first, ignored);
    cannotWrite(folder_, error);
  }
  newFolders_.clear();
}

}  // namespace ingot
