#include "schedule/rows/fitting.h"

#include <algorithm>
#include <array>

#include "schedule/regions.h"
#include "schedule/rows/cuts.h"

namespace ingot {
namespace {

constexpr int64_t stepsOfTrial = 1'000'000;
constexpr int mostTurns = 12;

Direction opposite(Direction direction) {
  return direction == Direction::Rising ? Direction::Falling : Direction::Rising;
}

/// A rising row loop puts its output below its input, so a chain of them creeps down through memory. Falling row loops
/// bring it back up. This looks for the directions that let the stretches be placed in `goal` bytes.
class Directions {
 public:
  Directions(const Cuts& cuts, std::span<const Stretch> stretches, int64_t alignment)
      : cuts_(cuts), stretches_(stretches), alignment_(alignment) {}

  Program search(int64_t goal) && {
    std::vector<size_t> overlapping;
    for (size_t i = 0; i < stretches_.size(); ++i) {
      if (stretches_[i].overlaps) overlapping.push_back(i);
    }
    std::vector directions(stretches_.size(), Direction::Rising);
    attempt(directions);
    if (overlapping.size() < 2 || best_->regions.ram() <= goal) return std::move(*best_);

    for (size_t i = 1; i < overlapping.size(); i += 2) directions[overlapping[i]] = Direction::Falling;
    attempt(directions);
    for (size_t turn = 1; turn < std::min<size_t>(overlapping.size(), mostTurns) && best_->regions.ram() > goal;
         ++turn) {
      directions = directions_;
      for (const size_t i : std::span(overlapping).subspan(turn)) directions[i] = opposite(directions[i]);
      attempt(directions);
    }
    return std::move(*best_);
  }

 private:
  void attempt(const std::vector<Direction>& directions) {
    Program program = cuts_.apply(stretches_, directions);
    planRegions(program, alignment_, /*reuse=*/true, stepsOfTrial);
    if (best_ && best_->regions.ram() <= program.regions.ram()) return;
    best_ = std::move(program);
    directions_ = directions;
  }

  const Cuts& cuts_;
  std::span<const Stretch> stretches_;
  int64_t alignment_;
  std::optional<Program> best_;
  std::vector<Direction> directions_;
};

/// A placement can need more than the stretches' peaks, so it pays to try bounds on both sides of the least.
constexpr std::array<int64_t, 7> percentsOfLeast{115, 110, 105, 102, 100, 85, 60};

}  // namespace

bool isNotablySmaller(const Program& slower, const Program& faster) {
  return slower.regions.ram() < faster.regions.ram() - faster.regions.ram() / 100;
}

Program fitByRows(const Program& program, const KernelOptions& options, int64_t limit) {
  const int64_t alignment = options.target.alignment();
  Program best = program;
  planRegions(best, alignment, /*reuse=*/true);
  if (best.regions.ram() <= limit) return best;

  const Cuts cuts(program, options);
  std::vector<Stretch> tried;
  const auto attempt = [&](int64_t bound, int64_t goal) -> std::optional<Program> {
    std::vector<Stretch> stretches = cuts.choose(bound);
    if (stretches == tried || std::ranges::none_of(stretches, &Stretch::isRowLoop)) return std::nullopt;
    tried = std::move(stretches);
    return Directions(cuts, tried, alignment).search(goal);
  };
  for (int64_t bound = limit; bound >= cuts.leastPeak() && bound > limit / 2; bound -= bound / 32 + 1) {
    std::optional<Program> byRows = attempt(bound, limit);
    if (byRows && byRows->regions.ram() <= limit) return std::move(*byRows);
  }

  tried.clear();
  const int64_t least = cuts.leastPeak() + alignment;
  for (const int64_t percent : percentsOfLeast) {
    std::optional<Program> byRows = attempt(cuts.leastPeak() * percent / 100, least);
    if (byRows && (byRows->regions.ram() <= limit || isNotablySmaller(*byRows, best))) best = std::move(*byRows);
    if (best.regions.ram() <= std::max(limit, least)) break;
  }
  return best;
}

}  // namespace ingot
