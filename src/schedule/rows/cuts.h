#pragma once

#include <map>
#include <optional>
#include <vector>

#include "schedule/rows/row_loop.h"

namespace ingot {

/// Consecutive steps of the inference: a row loop, or one step as it is.
struct Stretch {
  Range steps;
  /// The most runs of a call in the row loop; 0 for a step that stays as it is.
  int64_t mostRuns = 0;
  /// Whether its direction matters to where buffers can lie, and may be chosen.
  bool mayTurn = false;
  /// The live bytes, if a placement can use all that the row loop saves.
  int64_t peak = 0;
  /// The cycles that the row loop adds.
  int64_t cost = 0;
  /// What it holds in RAM of the ports that go by rows, beyond a few rows of each.
  int64_t heldRows = 0;

  bool isRowLoop() const { return mostRuns > 0; }
  bool operator==(const Stretch&) const = default;
};

/// The ways to cut a program's inference into row loops.
class Cuts {
 public:
  Cuts(Program program, const KernelOptions& options);

  /// The lowest peak of any way.
  int64_t leastPeak() const { return leastPeak_; }
  /// The fastest way whose stretches stay within `bound`, of those that hold fewest rows of the ports. Below the least
  /// peak, as many of them stay within it as can.
  std::vector<Stretch> choose(int64_t bound) const;
  /// The program with those row loops, each in its direction. Its memory is not planned.
  Program apply(std::span<const Stretch> stretches, std::span<const Direction> directions) const;

 private:
  /// The call that stands for a step in a row loop; null if there is none.
  const Call* stagedCall(int64_t step) const;
  Range momentsOf(Range steps) const { return {moments_[steps.begin], moments_[steps.end]}; }
  void addRowLoops(int64_t mostRuns);
  int64_t bytesLiveIn(Range steps) const;
  /// Without a row loop, the steps are as they were.
  int64_t heldRowsOf(Range steps, const RowLoop* rowLoop) const;
  int64_t costOf(const RowLoop& rowLoop, Range steps, Stages stages) const;
  void appendRowLoop(const Stretch& stretch, Direction direction, ProgramBuilder& builder) const;

  Program program_;
  KernelOptions options_;
  std::vector<std::optional<Ending>> endings_;
  std::vector<double> cyclesOfSteps_;
  /// The buffers that hold a port that goes by rows, and how many rows that has.
  std::map<int, int64_t> carriers_;
  Lifetimes lifetimes_;
  /// The first moment of each step, and the one after the last.
  Dims moments_;
  /// For each moment, the bytes that earlier ones leave to it, and those that it adds, scratch aside.
  Dims inherited_;
  Dims added_;
  int64_t plainPeak_ = 0;
  int64_t leastPeak_ = 0;
  /// By their first step.
  std::vector<std::vector<Stretch>> stretches_;
};

}  // namespace ingot
