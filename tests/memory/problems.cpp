#include "memory/problems.h"

#include <algorithm>

namespace ingot::testing {
namespace {

bool clashesWithEarlier(const OffsetProblem& problem, const std::vector<int64_t>& offsets, size_t i) {
  const LiveBuffer* buffers = problem.buffers.data();
  const int64_t* at = offsets.data();
  for (size_t j = 0; j < i; ++j) {
    if (buffers[i].upper <= buffers[j].lower || buffers[j].upper <= buffers[i].lower) continue;
    if (buffers[i].size == 0 || buffers[j].size == 0) continue;
    if (at[i] + buffers[i].size <= at[j] || at[j] + buffers[j].size <= at[i]) continue;
    bool permitted = false;
    for (const auto& [leader, follower, distance] : problem.overlaps) {
      const bool thisPair = (leader == i && follower == j) || (leader == j && follower == i);
      permitted = permitted || (thisPair && at[follower] + distance <= at[leader]);
    }
    if (!permitted) return true;
  }
  return false;
}

bool fitsFrom(size_t i, const OffsetProblem& problem, int64_t height, std::vector<int64_t>& offsets) {
  if (i == offsets.size()) return true;
  const LiveBuffer& buffer = problem.buffers[i];
  for (int64_t& offset = offsets[i] = 0; offset + buffer.size <= height; offset += buffer.alignment) {
    if (!clashesWithEarlier(problem, offsets, i) && fitsFrom(i + 1, problem, height, offsets)) return true;
    if (buffer.size == 0) break;
  }
  return false;
}

}  // namespace

OffsetProblem smallProblem(Dice& dice, bool alignments, bool overlaps) {
  OffsetProblem problem;
  const int64_t count = dice.roll(2, 8);
  const int64_t common = alignments ? dice.roll(1, 2) : 1;
  for (int i = 0; i < count; ++i) {
    const int64_t lower = dice.roll(0, 5);
    problem.buffers.push_back(
        {lower, lower + dice.roll(1, 3), dice.roll(0, 4), alignments ? common * dice.roll(1, 4 / common) : 1});
  }
  // Brute force is much quicker with the largest first.
  std::ranges::stable_sort(problem.buffers, std::greater(), &LiveBuffer::size);
  for (int64_t i = overlaps ? dice.roll(1, 2 * count) : 0; i > 0; --i) {
    const size_t leader = dice.roll(0, count - 1);
    problem.overlaps.push_back({leader, (leader + dice.roll(1, count - 1)) % count, dice.roll(-3, 3)});
  }
  return problem;
}

OffsetProblem cutUpRectangle(Dice& dice, int pieces, int64_t height) {
  std::vector<LiveBuffer> buffers = {{0, 1000, height}};
  while (std::ssize(buffers) < pieces) {
    LiveBuffer& cut = buffers[dice.roll(0, std::ssize(buffers) - 1)];
    LiveBuffer other = cut;
    if (dice.roll(0, 1) == 0 && cut.upper - cut.lower > 1) {
      other.lower = cut.upper = dice.roll(cut.lower + 1, cut.upper - 1);
    } else if (cut.size > 1) {
      other.size = dice.roll(1, cut.size - 1);
      cut.size -= other.size;
    } else {
      continue;
    }
    buffers.push_back(other);
  }
  return {buffers};
}

int64_t leastHeightByBruteForce(const OffsetProblem& problem) {
  std::vector<int64_t> offsets(problem.buffers.size());
  int64_t height = 0;
  while (!fitsFrom(0, problem, height, offsets)) ++height;
  return height;
}

bool isValidByBruteForce(const OffsetProblem& problem, const std::vector<int64_t>& offsets) {
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] < 0 || offsets[i] % problem.buffers[i].alignment != 0) return false;
    if (clashesWithEarlier(problem, offsets, i)) return false;
  }
  return true;
}

}  // namespace ingot::testing
