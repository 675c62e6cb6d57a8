#include "support/tool.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <sstream>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

constexpr int patienceSeconds = 600;
constexpr size_t mostOutputKept = 4000;

std::string reasonFor(int error) { return std::generic_category().message(error); }

/// Gives 0 or an error number.
int spawn(const Tool& tool, const std::filesystem::path& folder, int output, pid_t& child) {
  std::vector<char*> words = {const_cast<char*>(tool.program.c_str())};
  for (const std::string& argument : tool.arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Nothing if the writer falls silent for too long.
std::optional<std::string> readToEnd(int pipe) {
  std::string text;
  for (;;) {
    pollfd waiting{.fd = pipe, .events = POLLIN};
    const int ready = poll(&waiting, 1, patienceSeconds * 1000);
    if (ready == 0) return std::nullopt;
    char piece[1024];
    const ssize_t count = ready < 0 ? -1 : read(pipe, piece, sizeof piece);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return text;
    if (text.size() < mostOutputKept) text.append(piece, count);
  }
}

}  // namespace

void runTool(const Tool& tool, const std::filesystem::path& folder) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) systemError("cannot start {}: {}", tool.program, reasonFor(errno));
  pid_t child = 0;
  const int error = spawn(tool, folder, ends[1], child);
  close(ends[1]);
  std::optional<std::string> output = readToEnd(ends[0]);
  close(ends[0]);
  if (error == ENOENT && !tool.package.empty()) {
    systemError("{} is missing: install the Debian package {}", tool.program, tool.package);
  }
  if (error != 0) systemError("cannot start {}: {}", tool.program, reasonFor(error));

  if (!output) kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!output) systemError("{} gave no answer in {} s", tool.program, patienceSeconds);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return;
  output->erase(output->find_last_not_of('\n') + 1);
  if (!WIFEXITED(status)) systemError("{} was ended by signal {}: {}", tool.program, WTERMSIG(status), *output);
  if (output->empty()) systemError("{} failed with status {}", tool.program, WEXITSTATUS(status));
  systemError("{} failed: {}", tool.program, *output);
}

SharedBytes readResult(const std::string& program, const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) systemError("{} succeeded, but wrote no result", program);
  return mapFile(file);
}

bool isInstalled(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

bool isProgramLike(const std::string& program, std::string_view name) {
  std::string file = std::filesystem::path(program).filename();
  std::ranges::replace_if(file, [](char c) { return c == '.' || c == '+' || c == '_'; }, '-');
  return (file + "-").find(fmt::format("{}-", name)) != std::string::npos;
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string pattern = (std::filesystem::temp_directory_path(error) / "ingot-XXXXXX").string();
  if (error || !mkdtemp(pattern.data())) {
    systemError("cannot make a temporary folder: {}", error ? error.message() : reasonFor(errno));
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace ingot
