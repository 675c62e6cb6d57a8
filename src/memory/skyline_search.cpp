#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

#include "memory/hash.h"
#include "memory/search.h"
#include "memory/skyline.h"
#include "memory/skyline_moves.h"

namespace ingot::memory {
namespace {

/// A depth-first search that is restarted with ever other strategies. Each run is complete if it is let finish. A
/// section gains weight when it overflows, so later runs deal with the hard stretches of time first.
class SkylineSearch {
 public:
  SkylineSearch(const Instance& instance, int64_t capacity, Budget& budget)
      : budget_(budget), skyline_(instance, capacity, budget), weights_(instance.sections, 1) {}

  Attempt search(uint64_t seed) {
    const int64_t failuresPerUnit = 16 + std::ssize(skyline_.pieces()) / 2;
    for (uint64_t run = 1; !budget_.exhausted(); ++run) {
      const Fit fit = descend(MoveGenerator(skyline_, mix(seed, run), budget_), failuresPerUnit * lubyLength(run));
      if (fit == Fit::Fits) return {fit, skyline_.offsets()};
      if (fit == Fit::Impossible) return {fit};
      skyline_.undo(0);
      path_.clear();
      for (double& weight : weights_) weight = (weight + 1) / 2;
    }
    return {};
  }

 private:
  struct Level {
    Span part;
    Choice choice;  ///< Its reason grows by those of the moves that failed.
    size_t mark = 0;
    size_t tried = 0;
    Span changed;  ///< By the current move.
  };

  Fit descend(MoveGenerator moves, int64_t failures) {
    while (const std::optional<Span> part = nextPart()) {
      path_.push_back({*part, moves.choose(*part, weights_), skyline_.mark()});
      while (const Conflict conflict = tryNextMove()) {
        if (!retreat(*conflict)) return Fit::Impossible;
        if (--failures < 0 || budget_.exhausted()) return Fit::GaveUp;
      }
      if (budget_.exhausted()) return Fit::GaveUp;
    }
    return Fit::Fits;
  }

  /// Leaves the last level if it has no more moves.
  Conflict tryNextMove() {
    Level& level = path_.back();
    const Choice& choice = level.choice;
    const size_t move = level.tried++;
    Conflict conflict;
    if (move < choice.pieces.size()) {
      level.changed = skyline_.pieces()[choice.pieces[move]].span;
      conflict = skyline_.place(choice.pieces[move], level.part);
    } else if (move == choice.pieces.size() && choice.nextFloor) {
      level.changed = choice.spot;
      conflict = skyline_.raise(choice.spot, *choice.nextFloor, level.part);
    } else {
      if (move == 0) ++weights_[choice.spot.first];
      conflict = choice.reason;
      path_.pop_back();
      return conflict;
    }
    if (conflict) ++weights_[skyline_.troubleSpot()];
    return conflict;
  }

  /// Takes back the last move that had a hand in the conflict, with all the later ones. False if there is none.
  bool retreat(Span conflict) {
    while (!path_.empty() && !path_.back().changed.meets(conflict)) path_.pop_back();
    if (path_.empty()) return false;
    Level& level = path_.back();
    level.choice.reason = level.choice.reason.joined(conflict);
    skyline_.undo(level.mark);
    return true;
  }

  /// Time falls apart wherever no piece that is still to come crosses. A part is finished before another is begun.
  std::optional<Span> nextPart() {
    Span finished;
    for (const Level& level : std::views::reverse(path_)) {
      budget_.spend(1);
      if (level.part == finished) continue;
      if (const std::optional<Span> part = heaviestPartIn(level.part)) return part;
      finished = level.part;
    }
    return heaviestPartIn({0, static_cast<int>(weights_.size())});
  }

  std::optional<Span> heaviestPartIn(Span span) {
    const std::vector<Skyline::Section>& sections = skyline_.sections();
    std::optional<Span> heaviest;
    double heaviestWeight = 0;
    for (int s = span.first; s < span.end; ++s) {
      if (sections[s].load == 0) continue;
      const int first = s;
      double weight = weights_[s];
      while (sections[s].crossing > 0) weight = std::max(weight, weights_[++s]);
      if (weight > heaviestWeight) {
        heaviestWeight = weight;
        heaviest = {first, s + 1};
      }
    }
    budget_.spend(span.length());
    return heaviest;
  }

  Budget& budget_;
  Skyline skyline_;
  std::vector<double> weights_;
  std::vector<Level> path_;
};

}  // namespace

Attempt fitBySkyline(const Instance& instance, int64_t capacity, uint64_t seed, Budget& budget) {
  return SkylineSearch(instance, capacity, budget).search(seed);
}

}  // namespace ingot::memory
