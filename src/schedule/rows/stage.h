#pragma once

#include <optional>
#include <vector>

#include "schedule/program_builder.h"
#include "schedule/views.h"

namespace ingot {

/// The order in which a row loop takes the rows.
enum class Direction : uint8_t { Rising, Falling };

/// What takes the place of a pooling or dense layer at the end of a row loop.
struct Ending {
  Call start;
  Call add;
  Call finish;
};

/// Adds the buffers that it needs to the program; they cost nothing unless it is used.
std::optional<Ending> endingFor(const Call& call, ProgramBuilder& builder);

/// How a call that runs a few rows at a time moves through one of its views.
struct Sweep {
  int buffer = 0;
  Access access = Access::Read;
  /// For each run. Neither bound ever falls: in a falling row loop, bytes count from the end of the buffer.
  std::vector<Range> bytes;
  /// The bytes that it moves on in four runs, away from the borders.
  int64_t advance = 0;
  /// The size of a row if the buffer could become a ring of such rows, and otherwise 0.
  int64_t ringRowBytes = 0;
};

/// A call with a row axis, cut into equal runs.
struct RowStage {
  const Call* call = nullptr;
  int64_t runs = 1;
  int64_t rowsPerRun = 0;
  int64_t scratchBytes = 0;
  double cyclesPerRun = 0;
  /// Of all views but the constants.
  std::vector<Sweep> sweeps;
};

/// The step's call, if it can be a stage.
const Call* stageable(const Step& step);

/// With as many runs as `mostRuns` allows.
RowStage makeStage(const Program& program, const Call& call, int64_t mostRuns, Direction direction);

/// Gives a ring of that many rows to the call's views of the buffer.
void useRing(Call& call, int buffer, int64_t rows);

}  // namespace ingot
