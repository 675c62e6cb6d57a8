#pragma once

#include <optional>
#include <vector>

#include "schedule/streaming/stream.h"

namespace ingot {

/// Consecutive steps of the inference: a stream, or one step as it is.
struct Stretch {
  Range steps;
  /// The most runs of a call in the stream; 0 for a step that stays as it is.
  int64_t mostRuns = 0;
  bool overlaps = false;
  /// The live bytes, if a placement can use all that the stream saves.
  int64_t peak = 0;
  /// The cycles that streaming adds.
  int64_t cost = 0;

  bool isStream() const { return mostRuns > 0; }
  bool operator==(const Stretch&) const = default;
};

/// The ways to cut a program's inference into streams.
class Cuts {
 public:
  Cuts(Program program, const KernelOptions& options);

  /// The lowest peak of any way.
  int64_t leastPeak() const { return leastPeak_; }
  /// The fastest way whose stretches stay within `bound`. Below the least peak, as many of them as can.
  std::vector<Stretch> choose(int64_t bound) const;
  /// The program with those streams, each in its direction. Its memory is not planned.
  Program apply(std::span<const Stretch> stretches, std::span<const Direction> directions) const;

 private:
  /// The call that stands for a step in a stream; null if there is none.
  const Call* streamedCall(int64_t step) const;
  Range momentsOf(Range steps) const { return {moments_[steps.begin], moments_[steps.end]}; }
  void addStreams(int64_t mostRuns);
  int64_t bytesLiveIn(Range steps) const;
  int64_t costOf(const Stream& stream, Range steps, Stages stages) const;
  void appendStream(const Stretch& stretch, Direction direction, ProgramBuilder& builder) const;

  Program program_;
  KernelOptions options_;
  std::vector<std::optional<Ending>> endings_;
  std::vector<double> cyclesOfSteps_;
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
