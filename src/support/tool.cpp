#include "support/tool.h"

#include <algorithm>
#include <fstream>
#include <optional>

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {

void runTool(const Tool& tool) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(tool.program);
  if (!program && !tool.package.empty()) {
    systemError("{} is missing: install the Debian package {}", tool.program, tool.package);
  }
  if (!program) systemError("cannot start {}: {}", tool.program, program.getError().message());

  std::vector<llvm::StringRef> words = {tool.program};
  words.insert(words.end(), tool.arguments.begin(), tool.arguments.end());
  const TemporaryFolder folder;
  const std::string log = (folder.path() / "log").string();
  const std::optional<llvm::StringRef> streams[] = {"", log, log};
  std::string problem;
  bool neverStarted = false;
  const int status = llvm::sys::ExecuteAndWait(*program, words, std::nullopt, streams, /*SecondsToWait=*/0,
                                               /*MemoryLimit=*/0, &problem, &neverStarted);
  if (status == 0) return;
  if (neverStarted) systemError("cannot start {}: {}", tool.program, problem);

  constexpr size_t mostOutputKept = 4000;
  const std::string output = llvm::StringRef(mapFile(log).text()).take_front(mostOutputKept).rtrim('\n').str();
  if (status < 0) systemError("{} did not finish ({}){}{}", tool.program, problem, output.empty() ? "" : ": ", output);
  if (output.empty()) systemError("{} failed with status {}", tool.program, status);
  systemError("{} failed: {}", tool.program, output);
}

SharedBytes readResult(const std::string& program, const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) systemError("{} succeeded, but wrote no result", program);
  return mapFile(file);
}

bool isInstalled(const std::string& program) { return static_cast<bool>(llvm::sys::findProgramByName(program)); }

bool isProgramLike(const std::string& program, std::string_view name) {
  std::string file = std::filesystem::path(program).filename().string();
  std::ranges::replace_if(file, [](char c) { return c == '.' || c == '+' || c == '_'; }, '-');
  return (file + "-").find(fmt::format("{}-", name)) != std::string::npos;
}

TemporaryFolder::TemporaryFolder() {
  llvm::SmallString<128> path;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("ingot", path)) {
    systemError("cannot make a temporary folder: {}", error.message());
  }
  path_ = std::filesystem::absolute(path.c_str());
  permissions(path_, std::filesystem::perms::owner_all);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, std::string_view contents) const {
  std::string path = (path_ / name).string();
  if (!(std::ofstream(path, std::ios::binary) << contents << std::flush)) systemError("cannot write {}", path);
  return path;
}

Tool TemporaryFolder::locate(Tool tool) const {
  const auto resolve = [&](std::string& word) {
    if (word.starts_with("./")) word = (path_ / word.substr(2)).string();
  };
  resolve(tool.program);
  for (std::string& argument : tool.arguments) resolve(argument);
  return tool;
}

}  // namespace ingot
