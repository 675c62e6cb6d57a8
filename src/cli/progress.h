#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "ingot/options.h"

namespace ingot::cli {

/// If standard error is a terminal and this lives for more than a moment, a line there shows the stage and the time
/// taken. It is erased at the end. Nothing else should be printed meanwhile.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view stage);

 private:
  void keepDrawing();

  std::mutex mutex_;
  std::condition_variable ending_;
  std::string stage_;
  bool ended_ = false;
  std::thread painter_;
};

/// Calls `work` with options that report to a `ProgressLine`.
template <typename Work>
auto withProgress(CompileOptions options, Work&& work) {
  ProgressLine line;
  options.progress = [&line](std::string_view stage) { line.show(stage); };
  return work(options);
}

}  // namespace ingot::cli
