#include "schedule/rows/fitting.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schedule/calls.h"
#include "schedule/regions.h"
#include "schedule/rows/cuts.h"

namespace ingot {
namespace {

constexpr int64_t stepsOfTrial = 1'000'000;
constexpr int mostTurns = 12;
constexpr size_t mostPlacements = 6;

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
      if (stretches_[i].mayTurn) overlapping.push_back(i);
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

/// A way to cut the inference.
struct Way {
  explicit Way(std::vector<Stretch> chosen) : stretches(std::move(chosen)) {
    for (const Stretch& stretch : stretches) {
      peak = std::max(peak, stretch.peak);
      cost += stretch.cost;
      heldRows += stretch.heldRows;
    }
  }

  std::vector<Stretch> stretches;
  int64_t peak = 0;
  int64_t cost = 0;
  int64_t heldRows = 0;
};

/// Every row loop rises.
Program planned(const Cuts& cuts, const Way& way, int64_t alignment) {
  Program program = cuts.apply(way.stretches, std::vector(way.stretches.size(), Direction::Rising));
  planRegions(program, alignment, /*reuse=*/true);
  return program;
}

/// Ever smaller and slower ways, after the fastest, that cost at most `cycles` more than it.
std::vector<Way> affordableWays(const Cuts& cuts, const Way& fastest, double cycles) {
  std::vector<Way> ways;
  for (int64_t peak = fastest.peak; peak > cuts.leastPeak(); peak = ways.back().peak) {
    Way way(cuts.choose(std::max(peak - peak / 64 - 1, cuts.leastPeak())));
    if (static_cast<double>(way.cost - fastest.cost) > cycles || way.heldRows > fastest.heldRows) break;
    ways.push_back(std::move(way));
  }
  return ways;
}

}  // namespace

bool isNotablySmaller(const Program& slower, const Program& faster) {
  return slower.regions.ram() < faster.regions.ram() - faster.regions.ram() / 100;
}

Program saveRamCheaply(const Program& program, const KernelOptions& options, double slowdown) {
  const int64_t alignment = options.target.alignment();
  const Cuts cuts(program, options);
  const Way fastest(cuts.choose(INT64_MAX));
  Program best = planned(cuts, fastest, alignment);

  const double cycles = cyclesOf(program.inference, options.target.core());
  const int64_t others = best.regions.ram() - best.regions[workingRegion(best)].bytes;
  const auto price = [&](int64_t ram, const Way& way) {
    // A percent of the time has to buy this many percent of the memory.
    constexpr double rate = 10;
    return std::log(static_cast<double>(ram)) + rate * static_cast<double>(way.cost) / cycles;
  };
  const auto hopedPrice = [&](const Way& way) { return price(others + way.peak, way); };
  std::vector<Way> ways = affordableWays(cuts, fastest, slowdown * cycles);
  std::ranges::stable_sort(ways, {}, hopedPrice);

  // Each loop is more code, so the first percent does not count.
  double least = price(best.regions.ram() - best.regions.ram() / 100, fastest);
  for (const Way& way : std::span(ways).first(std::min(ways.size(), mostPlacements))) {
    if (hopedPrice(way) >= least) break;
    Program placed = Directions(cuts, way.stretches, alignment).search(others + way.peak + alignment);
    if (price(placed.regions.ram(), way) >= least) continue;
    least = price(placed.regions.ram(), way);
    best = std::move(placed);
  }
  return best;
}

Program fitByRows(const Program& program, const KernelOptions& options, int64_t limit) {
  const int64_t alignment = options.target.alignment();
  const Cuts cuts(program, options);
  Program best = planned(cuts, Way(cuts.choose(INT64_MAX)), alignment);
  if (best.regions.ram() <= limit) return best;

  std::vector<Stretch> tried;
  const auto attempt = [&](int64_t bound, int64_t goal) -> std::optional<Program> {
    std::vector<Stretch> stretches = cuts.choose(bound);
    if (stretches == tried) return std::nullopt;
    tried = std::move(stretches);
    return Directions(cuts, tried, alignment).search(goal);
  };
  for (int64_t bound = limit; bound >= cuts.leastPeak() && bound > limit / 2; bound -= bound / 32 + 1) {
    std::optional<Program> byRows = attempt(bound, limit);
    if (byRows && byRows->regions.ram() <= limit) return std::move(*byRows);
  }

  tried.clear();
  const int64_t least = cuts.leastPeak() + alignment;
  const auto isCheaplySmaller = [&](const Program& other) {
    const Core& core = options.target.core();
    return other.regions.ram() < best.regions.ram() &&
           cyclesOf(other.inference, core) < 1.05 * cyclesOf(best.inference, core);
  };
  for (const int64_t percent : percentsOfLeast) {
    std::optional<Program> byRows = attempt(cuts.leastPeak() * percent / 100, least);
    if (byRows && (byRows->regions.ram() <= limit || isNotablySmaller(*byRows, best) || isCheaplySmaller(*byRows)))
      best = std::move(*byRows);
    if (best.regions.ram() <= std::max(limit, least)) break;
  }
  return best;
}

}  // namespace ingot
