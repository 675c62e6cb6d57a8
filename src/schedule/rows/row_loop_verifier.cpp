#include "schedule/rows/row_loop_verifier.h"

#include <algorithm>
#include <utility>

#include "schedule/calls.h"
#include "schedule/lifetimes.h"
#include "schedule/views.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

/// One run's use of neighbouring rows.
struct Event {
  Region region;
  Range addresses;
  int buffer = 0;
  /// How often a ring has wrapped; it rises with time.
  int64_t lap = 0;
  bool writes = false;
  int64_t trip = 0;
  size_t call = 0;

  bool precedes(const Event& other) const { return std::pair(trip, call) < std::pair(other.trip, other.call); }
};

void addEvents(const Program& program, const Call& call, size_t position, size_t operand, std::vector<Event>& events) {
  View view = operandOf(call, operand);
  const Buffer& buffer = program.buffers[view.buffer];
  if (program.isConstant(view.buffer)) return;
  const std::optional<Ring> ring = std::exchange(view.layout.ring, std::nullopt);
  const Pace& pace = *call.pace;
  for (int64_t run = 0; run < pace.runs; ++run) {
    const auto add = [&](Range bytes, int64_t lap) {
      const Range addresses{buffer.offset + bytes.begin, buffer.offset + bytes.end};
      events.push_back({buffer.region, addresses, view.buffer, pace.rowAdvance < 0 ? -lap : lap,
                        operand >= call.inputs.size(), pace.tripOf(run), position});
    };
    const int64_t first = call.rows.begin + run * pace.rowAdvance;
    const std::optional<RowRange> touched = rowsTouched(call, operand, {first, first + call.rows.size()});
    ensure(!ring || (touched && touched->axis == ring->axis), "a kernel does not take a ring by its rows");
    if (!touched) {
      add(spannedBytes(view), 0);
      continue;
    }
    const auto& [axis, rows] = *touched;
    ensure(!ring || rows.size() <= ring->rows, "a ring is too small for one run");
    const int64_t lapRows = ring ? ring->rows : view.layout.type.shape[axis];
    for (int64_t row = rows.begin; row < rows.end; row = roundDown(row, lapRows) + lapRows) {
      const int64_t slot = row % lapRows;
      add(bytesOfRows(view, {axis, {slot, std::min(slot + rows.end - row, lapRows)}}), row / lapRows);
    }
  }
}

/// For two events that share a byte.
void verifyOrder(const Event& a, const Event& b, const Program& program, const Lifetimes& lifetimes) {
  if (a.buffer != b.buffer) {
    const Range first = lifetimes.buffers[a.buffer];
    const Range second = lifetimes.buffers[b.buffer];
    if (first.end <= second.begin || second.end <= first.begin) return;
    ensure(first.begin < second.begin ? a.precedes(b) : b.precedes(a), "a row loop's output overtakes its input");
  } else if (a.lap != b.lap) {
    ensure(a.lap < b.lap ? a.precedes(b) : b.precedes(a), "a ring loses a row that is still needed");
  } else if (a.call != b.call && (a.writes || b.writes)) {
    ensure(a.call < b.call ? a.precedes(b) : b.precedes(a), "a row loop uses a row out of turn");
    ensure(a.trip == b.trip || !program.buffers[a.buffer].lastsOneTrip, "a row is used after the trip that it lasts");
  }
}

void verifyRowLoop(const Program& program, const Repeat& rowLoop, const Lifetimes& lifetimes) {
  std::vector<Event> events;
  for (size_t position = 0; position < rowLoop.body.size(); ++position) {
    const Call& call = std::get<Call>(rowLoop.body[position].action);
    for (size_t operand = 0; operand < operandCount(call); ++operand)
      addEvents(program, call, position, operand, events);
  }
  std::ranges::sort(events, {}, [](const Event& event) { return std::pair(event.region, event.addresses.begin); });
  for (auto a = events.begin(); a != events.end(); ++a) {
    for (auto b = a + 1; b != events.end() && b->region == a->region && b->addresses.begin < a->addresses.end; ++b) {
      verifyOrder(*a, *b, program, lifetimes);
    }
  }
}

/// In a loop of the model's own, paced calls come first and make one row for each trip.
void verifyFeeders(const Repeat& loop) {
  ensure(std::ranges::is_partitioned(loop.body, isPaced), "a loop's row is made after it is used");
  for (const Step& step : loop.body) {
    if (!isPaced(step)) break;
    const Call& call = std::get<Call>(step.action);
    ensure(call.pace->runs == loop.trips && call.rows.size() == 1, "a loop's rows are out of step with its trips");
  }
}

}  // namespace

void verifyRowLoops(const Program& program) {
  const Lifetimes lifetimes = findLifetimes(program);
  const Dims moments = momentsOfSteps(program, lifetimes);
  std::vector<Range> rowLoops;
  for (size_t i = 0; i < program.inference.size(); ++i) {
    const auto* loop = std::get_if<Repeat>(&program.inference[i].action);
    if (!loop) continue;
    if (std::ranges::all_of(loop->body, isPaced)) {
      verifyRowLoop(program, *loop, lifetimes);
      rowLoops.push_back({moments[i], moments[i + 1]});
    } else {
      verifyFeeders(*loop);
    }
  }
  for (const PermittedOverlap& overlap : program.overlaps) {
    const auto [older, newer] =
        std::ranges::minmax(lifetimes.buffers[overlap.leader], lifetimes.buffers[overlap.follower], {}, &Range::begin);
    const auto rowLoop = std::ranges::lower_bound(rowLoops, newer.begin, {}, &Range::begin);
    const bool meetInRowLoop = rowLoop != rowLoops.end() && *rowLoop == Range{newer.begin, older.end};
    ensure(older.begin < newer.begin && older.end < newer.end && meetInRowLoop,
           "buffers may overlap only while a row loop ends one and begins the other");
  }
}

}  // namespace ingot
