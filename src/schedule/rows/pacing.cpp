#include "schedule/rows/pacing.h"

#include <algorithm>
#include <numeric>

namespace ingot {
namespace {

constexpr int64_t longestPeriod = 256;

/// Two stages' sweeps of one buffer.
struct Meeting {
  size_t earlier = 0;
  size_t later = 0;
  const Sweep* first = nullptr;
  const Sweep* second = nullptr;

  bool conflicts() const { return first->access == Access::Write || second->access == Access::Write; }
};

/// In the order of the later stage.
std::vector<Meeting> meetingsOf(Stages stages) {
  std::vector<Meeting> meetings;
  for (size_t later = 0; later < stages.size(); ++later) {
    for (const Sweep& second : stages[later].sweeps) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        for (const Sweep& first : stages[earlier].sweeps) {
          if (first.buffer == second.buffer) meetings.push_back({earlier, later, &first, &second});
        }
      }
    }
  }
  return meetings;
}

/// Joins groups of stages whose speeds are tied already, by slowing each group down as a whole.
std::optional<Dims> choosePeriods(size_t count, std::span<const Meeting> meetings) {
  Dims periods(count, 1);
  std::vector<size_t> groups(count);
  std::iota(groups.begin(), groups.end(), 0);
  for (const Meeting& meeting : meetings) {
    const size_t first = groups[meeting.earlier];
    const size_t second = groups[meeting.later];
    if (first == second || meeting.first->advance == 0 || meeting.second->advance == 0) continue;
    const int64_t firstFactor = periods[meeting.later] * meeting.first->advance;
    const int64_t secondFactor = periods[meeting.earlier] * meeting.second->advance;
    const int64_t common = std::gcd(firstFactor, secondFactor);
    for (size_t stage = 0; stage < count; ++stage) {
      if (groups[stage] != first && groups[stage] != second) continue;
      periods[stage] *= (groups[stage] == first ? firstFactor : secondFactor) / common;
      groups[stage] = first;
      if (periods[stage] > longestPeriod) return std::nullopt;
    }
  }
  return periods;
}

/// The least number of trips by which the later stage must start after the earlier, if their bytes meet at all.
std::optional<int64_t> lagOf(const Meeting& meeting, const Dims& periods) {
  const std::vector<Range>& before = meeting.first->bytes;
  const std::vector<Range>& after = meeting.second->bytes;
  std::optional<int64_t> lag;
  int64_t needed = 0;
  for (int64_t run = 0; run < after.size(); ++run) {
    while (needed < before.size() && before[needed].begin < after[run].end) ++needed;
    if (needed == 0) continue;
    const int64_t wait = (needed - 1) * periods[meeting.earlier] - run * periods[meeting.later];
    lag = std::max(lag.value_or(wait), wait);
  }
  return lag;
}

}  // namespace

std::optional<Pacings> paceStages(Stages stages) {
  const std::vector<Meeting> meetings = meetingsOf(stages);
  const std::optional<Dims> periods = choosePeriods(stages.size(), meetings);
  if (!periods) return std::nullopt;

  std::vector<Pace> earliest;
  for (size_t i = 0; i < stages.size(); ++i) earliest.push_back({.period = (*periods)[i], .runs = stages[i].runs});
  std::vector<std::vector<std::pair<size_t, int64_t>>> followers(stages.size());
  for (const Meeting& meeting : meetings) {
    const std::optional<int64_t> lag = meeting.conflicts() ? lagOf(meeting, *periods) : std::nullopt;
    if (!lag) continue;
    followers[meeting.earlier].emplace_back(meeting.later, *lag);
    int64_t& start = earliest[meeting.later].start;
    start = std::max(start, earliest[meeting.earlier].start + *lag);
  }

  std::vector<Pace> latest = earliest;
  for (size_t i = stages.size(); i-- > 0;) {
    if (!followers[i].empty()) latest[i].start = INT64_MAX;
    for (const auto& [later, lag] : followers[i])
      latest[i].start = std::min(latest[i].start, latest[later].start - lag);
  }
  return Pacings{std::move(earliest), std::move(latest)};
}

}  // namespace ingot
