#include "schedule/tenancy.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "schedule/lifetimes.h"

namespace ingot {
namespace {

/// A product reads its first input, or the copy of it in scratch, once for every few multiplications.
void countAccesses(const Call& call, double runs, std::vector<double>& accesses) {
  constexpr double macsPerRead = 4;
  const double reads = static_cast<double>(call.kernel->facts().macs) / macsPerRead;
  const auto count = [&](const View& view, double least) {
    accesses[view.buffer] += runs * std::max(static_cast<double>(view.layout.type.elements()), least);
  };
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const bool isPacked = std::holds_alternative<Tensor>(call.kernel->inputs()[i].source);
    count(call.inputs[i], i == 0 || isPacked ? reads : 0);
  }
  for (const View& output : call.outputs) count(output, 0);
  if (call.scratch) count(*call.scratch, reads);
}

/// A paced call spreads one run over the trips of its loop, and tasks share one.
void countAccesses(const Block& block, double runs, double trips, std::vector<double>& accesses) {
  for (const Step& step : block) {
    if (const auto* call = std::get_if<Call>(&step.action)) {
      countAccesses(*call, (call->pace ? runs : runs * trips) / call->task.value_or(Task{}).count, accesses);
    } else if (const auto* loop = std::get_if<Repeat>(&step.action)) {
      countAccesses(loop->body, runs * trips, static_cast<double>(loop->trips), accesses);
    } else {
      countAccesses(std::get<Branch>(step.action).thenBlock, runs * trips, 1, accesses);
      countAccesses(std::get<Branch>(step.action).elseBlock, runs * trips, 1, accesses);
    }
  }
}

std::vector<bool> outlastOtherEntries(const Program& program, bool withPorts) {
  std::vector<bool> outlasts(program.buffers.size());
  for (const auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (const Placeholder& tensor : *list) outlasts[tensor.buffer] = withPorts || list == &program.states;
  }
  return outlasts;
}

/// Null if the entry has the state to itself. Other entries may share another of the same name.
const SharedState* sharingOf(const Placeholder& state, size_t entry, const ScheduleOptions& options) {
  for (const SharedState& shared : options.sharedStates) {
    if (shared.name == state.name && std::ranges::count(shared.entries, entry) > 0) return &shared;
  }
  return nullptr;
}

}  // namespace

Tenancy::Tenancy(std::span<Program> programs, const ScheduleOptions& options, bool reuse) {
  std::vector<Lifetimes> lifetimes;
  for (const Program& program : programs) moments_ += std::ssize(lifetimes.emplace_back(findLifetimes(program)).steps);

  int64_t start = 0;
  std::map<const SharedState*, size_t> tenantOfShared;
  for (size_t entry = 0; entry < programs.size(); ++entry) {
    Program& program = programs[entry];
    const std::vector<bool> outlasts = outlastOtherEntries(program, programs.size() > 1 && !options.memory.sharePorts);
    const int64_t end = start + std::ssize(lifetimes[entry].steps);
    std::vector<double> accesses(program.buffers.size());
    countAccesses(program.inference, 1, 1, accesses);
    // Constants have none, nor have ports in the caller's own memory.
    std::map<size_t, size_t> tenantOf;
    for (size_t i = 0; i < program.buffers.size(); ++i) {
      Buffer& buffer = program.buffers[i];
      if (!program.regions[buffer.region].isRam()) continue;
      const Range own = lifetimes[entry].buffers[i];
      const Range life = outlasts[i] ? Range{0, moments_}
                         : reuse     ? Range{start + own.begin, start + own.end}
                                     : Range{start, end};
      const auto state = std::ranges::find(program.states, static_cast<int>(i), &Placeholder::buffer);
      const SharedState* shared = state == program.states.end() ? nullptr : sharingOf(*state, entry, options);
      const size_t tenant = tenantOf[i] =
          shared ? tenantOfShared.emplace(shared, buffers_.size()).first->second : buffers_.size();
      if (tenant == buffers_.size()) {
        buffers_.emplace_back();
        accesses_.push_back(0);
        problem_.buffers.push_back({life.begin, life.end, 0, 1});
      }
      buffers_[tenant].push_back(&buffer);
      accesses_[tenant] += accesses[i];
      LiveBuffer& live = problem_.buffers[tenant];
      live.size = std::max(live.size, buffer.bytes);
      live.alignment = std::max(live.alignment, buffer.alignment);
    }
    for (const auto& [leader, follower, distance] : program.overlaps) {
      if (tenantOf.contains(leader) && tenantOf.contains(follower))
        problem_.overlaps.push_back({tenantOf[leader], tenantOf[follower], distance});
    }
    start = end;
  }
}

Tenancy::Tenants Tenancy::all() const {
  Tenants tenants(buffers_.size());
  std::iota(tenants.begin(), tenants.end(), 0);
  return tenants;
}

OffsetPlan Tenancy::plan(const Tenants& tenants, const PlanOptions& options) const {
  OffsetProblem part{std::vector<LiveBuffer>(buffers_.size(), {0, 1, 0, 1}), problem_.overlaps};
  for (const size_t tenant : tenants) part.buffers[tenant] = problem_.buffers[tenant];
  return planOffsets(part, options);
}

void Tenancy::settle(const Tenants& tenants, Region region, const OffsetPlan& plan) const {
  for (const size_t tenant : tenants) {
    for (Buffer* buffer : buffers_[tenant]) {
      buffer->region = region;
      buffer->offset = plan.offsets[tenant];
    }
  }
}

}  // namespace ingot
