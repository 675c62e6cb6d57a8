#include "schedule/rows/row_loop.h"

#include <algorithm>
#include <map>

#include "support/arithmetic.h"

namespace ingot {
namespace {

struct Use {
  size_t stage = 0;
  const Sweep* sweep = nullptr;
};
using Uses = std::vector<Use>;

/// The most that a write of `written` gets ahead of the lowest byte of `kept` that is still to be used. Both are
/// rounded outwards to `granule` first.
std::optional<int64_t> leadOf(const Uses& written, const Uses& kept, std::span<const Pace> paces, int64_t granule) {
  std::optional<int64_t> lead;
  for (const Use& write : written) {
    if (write.sweep->access != Access::Write) continue;
    for (const Use& use : kept) {
      const Pace& pace = paces[use.stage];
      int64_t pending = 0;
      for (int64_t run = 0; run < paces[write.stage].runs; ++run) {
        const int64_t firstOpenTrip = paces[write.stage].tripOf(run) + (use.stage < write.stage ? 1 : 0);
        while (pending < pace.runs && pace.tripOf(pending) < firstOpenTrip) ++pending;
        if (pending == pace.runs) break;
        const int64_t distance =
            roundUp(write.sweep->bytes[run].end, granule) - roundDown(use.sweep->bytes[pending].begin, granule);
        lead = std::max(lead.value_or(distance), distance);
      }
    }
  }
  return lead;
}

/// Whether all uses have the same rows on the same trip, and no others.
bool goInStep(const Uses& uses, std::span<const Pace> paces, int64_t ringBytes) {
  return std::ranges::all_of(uses, [&](const Use& use) {
    const std::vector<Range>& bytes = use.sweep->bytes;
    for (int64_t run = 0; run < bytes.size(); ++run) {
      if (bytes[run].begin < run * ringBytes || bytes[run].end > (run + 1) * ringBytes) return false;
    }
    return paces[use.stage] == paces[uses.front().stage];
  });
}

class RowLoopPlanner {
 public:
  RowLoopPlanner(const Program& program, const Lifetimes& lifetimes, Range moments, Stages stages)
      : program_(program), stages_(stages) {
    for (size_t stage = 0; stage < stages.size(); ++stage) {
      for (const Sweep& sweep : stages[stage].sweeps) uses_[sweep.buffer].push_back({stage, &sweep});
    }
    for (const auto& [buffer, uses] : uses_) {
      const Range lifetime = lifetimes.buffers[buffer];
      const bool begins = lifetime.begin >= moments.begin;
      const bool ends = lifetime.end <= moments.end;
      if (lifetime.size() > 0 && (begins || ends))
        (begins && ends ? inner_ : begins ? begun_ : ended_).push_back(buffer);
    }
  }

  RowLoop plan(std::vector<Pace> paces) const {
    RowLoop rowLoop{std::move(paces)};
    for (const Pace& pace : rowLoop.paces) rowLoop.trips = std::max(rowLoop.trips, pace.tripOf(pace.runs - 1) + 1);
    addOverlaps(rowLoop);
    for (const int buffer : inner_) addRing(rowLoop, buffer);
    for (int64_t stage = 0; stage < stages_.size(); ++stage) {
      int64_t bytes = stages_[stage].scratchBytes;
      for (const RowLoop::Ring& ring : rowLoop.rings) {
        if (ring.stages && ring.stages->begin <= stage && stage < ring.stages->end) bytes += ring.bytes;
      }
      rowLoop.passingBytes = std::max(rowLoop.passingBytes, bytes);
    }
    return rowLoop;
  }

 private:
  int64_t bytesOf(int buffer) const { return program_.buffers[buffer].bytes; }

  void addOverlaps(RowLoop& rowLoop) const {
    for (const int leader : ended_) {
      for (const int follower : begun_) {
        const int64_t lead = leadOf(uses_.at(follower), uses_.at(leader), rowLoop.paces, 1).value_or(-bytesOf(leader));
        if (lead >= bytesOf(follower)) continue;
        rowLoop.overlaps.push_back({static_cast<size_t>(leader), static_cast<size_t>(follower), lead});
        const int64_t together = std::max(bytesOf(follower), std::max<int64_t>(lead, 0) + bytesOf(leader));
        rowLoop.saving = std::max(rowLoop.saving, bytesOf(leader) + bytesOf(follower) - together);
      }
    }
  }

  void addRing(RowLoop& rowLoop, int buffer) const {
    const Uses& uses = uses_.at(buffer);
    const int64_t rowBytes = uses.front().sweep->ringRowBytes;
    const auto agrees = [&](const Use& use) { return use.sweep->ringRowBytes == rowBytes; };
    if (rowBytes == 0 || !std::ranges::all_of(uses, agrees)) return;
    const int64_t bytes = leadOf(uses, uses, rowLoop.paces, rowBytes).value_or(bytesOf(buffer));
    if (bytes >= bytesOf(buffer)) return;
    const Range stages{static_cast<int64_t>(uses.front().stage), static_cast<int64_t>(uses.back().stage) + 1};
    const bool passes = goInStep(uses, rowLoop.paces, bytes);
    rowLoop.rings.push_back({buffer, bytes / rowBytes, bytes, passes ? std::optional(stages) : std::nullopt});
    rowLoop.saving += bytesOf(buffer) - (passes ? 0 : bytes);
  }

  const Program& program_;
  Stages stages_;
  std::map<int, Uses> uses_;
  std::vector<int> inner_;
  std::vector<int> begun_;
  std::vector<int> ended_;
};

/// Seen from the far end of memory, the two buffers change places.
PermittedOverlap mirrored(const PermittedOverlap& overlap, const Program& program) {
  const int64_t growth = program.buffers[overlap.leader].bytes - program.buffers[overlap.follower].bytes;
  return {overlap.follower, overlap.leader, overlap.distance + growth};
}

}  // namespace

std::optional<RowLoop> planRowLoop(const Program& program, const Lifetimes& lifetimes, Range moments, Stages stages) {
  std::optional<Pacings> pacings = paceStages(stages);
  if (!pacings) return std::nullopt;
  const RowLoopPlanner planner(program, lifetimes, moments, stages);
  RowLoop early = planner.plan(pacings->earliest);
  if (pacings->latest == pacings->earliest) return early;
  RowLoop late = planner.plan(std::move(pacings->latest));
  return late.saving - late.passingBytes > early.saving - early.passingBytes ? late : early;
}

Repeat buildRowLoop(const RowLoop& rowLoop, Stages stages, Direction direction, ProgramBuilder& builder) {
  Program& program = builder.program();
  const bool falls = direction == Direction::Falling;
  Repeat loop{.trips = rowLoop.trips};
  for (size_t i = 0; i < stages.size(); ++i) {
    Call call = *stages[i].call;
    for (const RowLoop::Ring& ring : rowLoop.rings) useRing(call, ring.buffer, ring.rows);
    const int64_t rows = stages[i].rowsPerRun;
    call.rows = falls ? Range{call.rows.end - rows, call.rows.end} : Range{0, rows};
    call.pace = rowLoop.paces[i];
    call.pace->rowAdvance = falls ? -rows : rows;
    builder.giveScratch(call);
    loop.body.push_back({std::move(call)});
  }
  for (const RowLoop::Ring& ring : rowLoop.rings) {
    program.buffers[ring.buffer].bytes = ring.bytes;
    program.buffers[ring.buffer].lastsOneTrip = ring.stages.has_value();
  }
  for (const PermittedOverlap& overlap : rowLoop.overlaps) {
    program.overlaps.push_back(falls ? mirrored(overlap, program) : overlap);
  }
  return loop;
}

}  // namespace ingot
