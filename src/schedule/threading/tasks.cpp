#include "schedule/threading/tasks.h"

#include <algorithm>

#include "schedule/call_parts.h"
#include "schedule/calls.h"
#include "schedule/regions.h"

namespace ingot {
namespace {

using Calls = std::vector<Call>;

/// Some five microseconds: handing a task over, and its data to another core's cache, costs a fair part of that.
constexpr double fewestCyclesOfTask = 16'000;

/// For each layer, the bytes that may be added while any of its calls runs.
Dims roomOfLayers(const Program& program, std::optional<int64_t> mostLiveBytes) {
  Dims room(program.layers.size(), INT64_MAX);
  if (!mostLiveBytes) return room;
  const Lifetimes lifetimes = findLifetimes(program);
  const Dims live = liveBytes(program, lifetimes);
  for (int64_t now = 1; now < lifetimes.inferenceEnd; ++now) {
    const auto* call = lifetimes.steps[now] ? std::get_if<Call>(&lifetimes.steps[now]->action) : nullptr;
    if (call) room[call->layer] = std::clamp<int64_t>(*mostLiveBytes - live[now], 0, room[call->layer]);
  }
  return room;
}

class Splitter {
 public:
  Splitter(ProgramBuilder& builder, int threads, std::optional<int64_t> mostLiveBytes)
      : builder_(builder), threads_(threads), room_(roomOfLayers(builder.program(), mostLiveBytes)) {}

  /// Its tasks, or else the call itself.
  Calls split(const Call& call) {
    Calls tasks = tasksOf(call);
    if (tasks.empty()) return {call};
    for (int i = 0; i < tasks.size(); ++i) tasks[i].task = Task{i, static_cast<int>(tasks.size())};
    return tasks;
  }

 private:
  /// None, or several.
  Calls tasksOf(const Call& call) {
    if (call.pace || call.kernel->facts().hook || call.observation != Observation::None) return {};
    auto count =
        static_cast<int64_t>(std::min<double>(threads_, call.kernel->cycles(call.rows.size()) / fewestCyclesOfTask));
    if (scratchOf(call) > 0) count = std::min(count - 1, room_[call.layer] / scratchOf(call)) + 1;
    if (count < 2) return {};
    Calls tasks;
    for (const Range range : rangesOfParts(call, count)) {
      const std::optional<KernelPart> part = call.kernel->part(range, builder_.options());
      std::optional<Call> task =
          part ? callOfPart(call, *part, *call.kernel->facts().partition, range, builder_) : std::nullopt;
      if (!task) return byRows(call, count);
      tasks.push_back(std::move(*task));
    }
    return tasks.empty() ? byRows(call, count) : tasks;
  }

  Calls byRows(const Call& call, int64_t count) {
    if (call.rows.size() < 2) return {};
    Calls tasks;
    for (const Range rows : divideEvenly(call.rows.size(), count, rowGranule(*call.kernel, call.rows.size()))) {
      tasks.push_back(call);
      tasks.back().rows = rows;
      builder_.giveScratch(tasks.back());
    }
    return tasks;
  }

  /// None, or several.
  std::vector<Range> rangesOfParts(const Call& call, int64_t count) const {
    const std::optional<Partition>& partition = call.kernel->facts().partition;
    if (!partition || !canDivide(call, *partition)) return {};
    const TensorType& result = call.outputs[0].layout.type;
    int64_t granule = 1;
    if (partition->sharesInput) {
      // Tasks of rows all read all the weights, and these all the input. The larger is the one to divide.
      const bool hasLargerInput = constantBytesOf(builder_.program(), call) <= call.inputs[0].layout.type.bytes();
      if (hasLargerInput && call.rows.size() >= count) return {};
      // No two tasks write to one cache line, and none is left with so few channels that it would sum them differently.
      granule = builder_.options().target.alignment() / sizeOf(result.dtype);
    }
    const std::vector<Range> ranges = divideWithoutSliver(result.shape[partition->axis], count, granule);
    return ranges.size() > 1 ? ranges : std::vector<Range>();
  }

  ProgramBuilder& builder_;
  int threads_;
  Dims room_;
};

}  // namespace

void splitIntoTasks(ProgramBuilder& builder, int threads, std::optional<int64_t> mostLiveBytes) {
  Splitter splitter(builder, threads, mostLiveBytes);
  replaceCalls(builder.program().inference, [&](const Call& call) { return splitter.split(call); });
}

}  // namespace ingot
