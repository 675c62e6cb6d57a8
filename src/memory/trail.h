#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace ingot::memory {

/// Assignments that a search can take back. The variables must stay where they are.
class Trail {
 public:
  void set(int64_t& variable, int64_t value) { changes_.emplace_back(&variable, std::exchange(variable, value)); }

  size_t mark() const { return changes_.size(); }

  void undo(size_t mark) {
    for (; changes_.size() > mark; changes_.pop_back()) *changes_.back().first = changes_.back().second;
  }

 private:
  std::vector<std::pair<int64_t*, int64_t>> changes_;
};

}  // namespace ingot::memory
