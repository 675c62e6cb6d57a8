#include "cli/progress.h"

#include <chrono>
#include <cstdio>

#include <fmt/core.h>

#include "cli/terminal.h"
#include "system/system.h"

namespace ingot::cli {
namespace {

/// A line that wrapped could not be erased, so it is cut to fit.
void replaceLine(std::string_view text) {
  const std::string line = styled(text.substr(0, columnsOf(stderr) - 1), Style::Accent, stderr);
  std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr);
}

}  // namespace

ProgressLine::ProgressLine() {
  if (isTerminal(stderr)) painter_ = std::thread([this] { keepDrawing(); });
}

ProgressLine::~ProgressLine() {
  if (!painter_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
  }
  ending_.notify_one();
  painter_.join();
}

void ProgressLine::show(std::string_view stage) {
  const std::scoped_lock lock(mutex_);
  stage_ = printable(stage);
}

void ProgressLine::keepDrawing() {
  using namespace std::chrono_literals;
  constexpr std::string_view spinner = "-\\|/";
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  size_t frames = 0;
  for (auto pause = 500ms; !ending_.wait_for(lock, pause, [&] { return ended_; }); pause = 100ms) {
    if (system::runsInBackground()) continue;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    replaceLine(fmt::format("{} {:.1f} s  {}", spinner[frames++ % spinner.size()], elapsed.count(), stage_));
  }
  if (frames > 0) replaceLine("");
}

}  // namespace ingot::cli
