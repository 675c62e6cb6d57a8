#include "bundle/report/timeline.h"

#include <algorithm>

#include "schedule/calls.h"
#include "schedule/lifetimes.h"
#include "schedule/regions.h"

namespace ingot {
namespace {

bool opensColumn(const Step* step) {
  const auto* call = step ? std::get_if<Call>(&step->action) : nullptr;
  return call && call->task.value_or(Task{}).index == 0;
}

/// Of the constants that kernels make, all are packed weights but those of layers without products, and those that a
/// formula looks values up in, which alone are asked for as dense.
bool isTable(const KernelInput& input, const Layer& layer) {
  return std::holds_alternative<Tensor>(input.source) && (layer.macs == 0 || input.need == LayoutNeed::Dense);
}

void noteCall(const Program& program, const Call& call, int64_t runs, Timeline& timeline) {
  Timeline::LayerUse& use = timeline.layers[call.layer];
  use.runs = runs;
  const double calls = static_cast<double>(runs) * static_cast<double>(call.pace ? call.pace->runs : 1);
  use.cycles += calls * call.kernel->cycles(call.rows.size());
  for (const View& input : call.inputs) use.reads.insert(input.buffer);
  for (const View& output : call.outputs) use.writes.insert(output.buffer);
  if (call.scratch) {
    use.writes.insert(call.scratch->buffer);
    timeline.purposes[call.scratch->buffer] = Purpose::Scratch;
  }
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!program.isConstant(call.inputs[i].buffer) || !isTable(call.kernel->inputs()[i], program.layers[call.layer]))
      continue;
    timeline.purposes[call.inputs[i].buffer] = Purpose::Table;
  }
}

/// The block runs `trips` times in each of `runs`. A paced call spreads one run of its layer over those trips.
void noteBlock(const Program& program, const Block& block, int64_t runs, int64_t trips, Timeline& timeline) {
  const int64_t allTrips = trips > 0 && runs > INT64_MAX / trips ? INT64_MAX : runs * trips;
  for (const Step& step : block) {
    if (const auto* call = std::get_if<Call>(&step.action)) {
      noteCall(program, *call, call->pace ? runs : allTrips, timeline);
      if (opensColumn(&step)) timeline.columns.push_back({call->layer});
    } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      const int64_t first = std::ssize(timeline.columns);
      noteBlock(program, repeat->body, allTrips, repeat->trips, timeline);
      const bool byRows = std::ranges::all_of(repeat->body, isPaced);
      timeline.loops.push_back({{first, std::ssize(timeline.columns)}, repeat->trips, byRows});
    } else {
      noteBlock(program, std::get<Branch>(step.action).thenBlock, allTrips, 1, timeline);
      noteBlock(program, std::get<Branch>(step.action).elseBlock, allTrips, 1, timeline);
    }
  }
}

std::vector<Range> lifetimesInColumns(const Program& program) {
  const Lifetimes lifetimes = findLifetimes(program);
  Dims columnsBefore = {0, 1};
  for (int64_t now = 1; now < std::ssize(lifetimes.steps); ++now) {
    const bool isLast = now + 1 == std::ssize(lifetimes.steps);
    const bool opens = isLast || (now < lifetimes.inferenceEnd && opensColumn(lifetimes.steps[now]));
    columnsBefore.push_back(columnsBefore.back() + (opens ? 1 : 0));
  }
  std::vector<Range> ranges;
  for (const Range& moments : lifetimes.buffers)
    ranges.push_back({columnsBefore[moments.begin], columnsBefore[moments.end]});
  return ranges;
}

void measureColumns(const Program& program, Region region, Timeline& timeline) {
  std::vector<std::vector<size_t>> changes(timeline.columns.size() + 1);
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    if (program.buffers[i].region != region) continue;
    changes[timeline.lifetimes[i].begin].push_back(i);
    changes[timeline.lifetimes[i].end].push_back(i);
  }
  std::set<std::pair<int64_t, size_t>> live;
  for (size_t now = 0; now < timeline.columns.size(); ++now) {
    for (const size_t i : changes[now]) {
      if (const auto [entry, isNew] = live.emplace(program.buffers[i].offset, i); !isNew) live.erase(entry);
    }
    int64_t covered = 0;
    for (const auto& [offset, i] : live) timeline.columns[now].usedBytes += extendCover(covered, program.buffers[i]);
  }
}

}  // namespace

int64_t extendCover(int64_t& covered, const Buffer& buffer) {
  const int64_t start = std::max(covered, buffer.offset);
  covered = std::max(start, buffer.offset + buffer.bytes);
  return covered - start;
}

Timeline timelineOf(const Program& program) {
  Timeline timeline{.columns = {{}}, .lifetimes = lifetimesInColumns(program)};
  timeline.layers.resize(program.layers.size());
  for (const Buffer& buffer : program.buffers) {
    timeline.purposes.push_back(program.regions[buffer.region].isConstant() ? Purpose::Weights : Purpose::Activation);
  }
  noteBlock(program, program.inference, 1, 1, timeline);
  timeline.columns.emplace_back();
  for (const Placeholder& output : program.outputs) timeline.purposes[output.buffer] = Purpose::Output;
  for (const Placeholder& input : program.inputs) timeline.purposes[input.buffer] = Purpose::Input;
  for (const Placeholder& state : program.states) timeline.purposes[state.buffer] = Purpose::State;
  for (const AddressSpace& space : program.regions.spaces) {
    if (isWorking(program, space.region)) measureColumns(program, space.region, timeline);
  }
  timeline.peak =
      std::ranges::max_element(timeline.columns, {}, &Timeline::Column::usedBytes) - timeline.columns.begin();
  return timeline;
}

}  // namespace ingot
