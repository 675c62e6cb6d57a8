#include "kernels/bounded/ladder.h"

namespace ingot {

Ladder exactLadder(std::span<const int64_t> sizes, int64_t extent) {
  Ladder ladder;
  for (const int64_t size : sizes) {
    if (size > 1 && size <= extent && (ladder.empty() || size < ladder.back().size)) ladder.push_back({size, size});
  }
  ladder.emplace_back();
  return ladder;
}

void descend(const Ladder& ladder, Val count, int64_t extent, const std::function<void(Val, size_t)>& body) {
  CodeBuilder& code = *count.builder;
  Vals start{indexConstant(code, 0)};
  for (size_t rung = 0; rung < ladder.size(); ++rung) {
    const int64_t size = ladder[rung].size;
    Val last = count - ladder[rung].fewest;
    if (ladder[rung].fewest < size) last = min(last, extent - size);
    start = code.loopWhile(
        start, [&](const Vals& at) { return at[0] <= last; },
        [&](const Vals& at) {
          body(at[0], rung);
          return Vals{at[0] + size};
        });
  }
}

}  // namespace ingot
