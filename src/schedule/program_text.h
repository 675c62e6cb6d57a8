#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "schedule/program.h"

namespace ingot {

/// The text of some programs, and where in it their parts are. Lines count from 1.
class Listing {
 public:
  /// What follows a step on its line.
  using Remark = std::function<std::string(const Step&)>;

  void addLine(const std::string& line);
  void add(const Program& program, const Remark& remark = {});

  const std::string& text() const { return text_; }
  int lineOf(const Step& step) const { return steps_.at(&step); }
  /// The heading of a program's inference or reset, and its `return`.
  std::pair<int, int> linesOf(const Block& block) const { return blocks_.at(&block); }

 private:
  void addEntry(const std::string& heading, const Program& program, const Block& block, const Remark& remark);
  void addSteps(const Program& program, const Block& block, const std::string& indent, const Remark& remark);

  std::string text_;
  int lines_ = 0;
  std::unordered_map<const Step*, int> steps_;
  std::unordered_map<const Block*, std::pair<int, int>> blocks_;
};

}  // namespace ingot
