#include "schedule/staging.h"

#include <algorithm>
#include <array>
#include <map>

#include "kernels/hooks.h"
#include "schedule/call_parts.h"
#include "schedule/calls.h"
#include "schedule/regions.h"
#include "schedule/views.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Fewer are read in less time than it takes to ask for a copy.
constexpr int64_t fewestBytesToCopy = 64;

/// The others read a constant once, or only a little of it.
bool gainsFromCopies(const Call& call) {
  const KernelKind kind = call.kernel->facts().kind;
  return kind != KernelKind::Copy && kind != KernelKind::Gather && kind != KernelKind::Trees &&
         call.observation == Observation::None;
}

/// Buffers, the largest first.
std::vector<int> weightsOf(const Program& program, std::span<const Step> steps) {
  std::set<int> found;
  forEachCall(steps, [&](const Call& call) {
    for (const View& input : call.inputs) {
      const bool isLarge = program.buffers[input.buffer].bytes >= fewestBytesToCopy;
      if (isLarge && program.isConstant(input.buffer) && gainsFromCopies(call)) found.insert(input.buffer);
    }
  });
  std::vector<int> weights(found.begin(), found.end());
  std::ranges::stable_sort(weights, std::greater(), [&](int buffer) { return program.buffers[buffer].bytes; });
  return weights;
}

int64_t roomFor(const Program& program, int buffer) {
  return roundUp(program.buffers[buffer].bytes, program.regions.alignment);
}

int64_t roomFor(const Program& program, const Step& step) {
  int64_t bytes = 0;
  for (const int buffer : weightsOf(program, {&step, 1})) bytes += roomFor(program, buffer);
  return bytes;
}

/// It runs when the whole call would, and in its scratch.
std::optional<Call> channelsOf(const Call& call, Range channels, ProgramBuilder& builder) {
  for (const Goal goal : {builder.options().goal, Goal::Ram}) {
    const std::optional<KernelPart> kernel = call.kernel->part(channels, {builder.options().target, goal});
    std::optional<Call> part =
        kernel ? callOfPart(call, *kernel, *call.kernel->facts().partition, channels, builder) : std::nullopt;
    if (!part || scratchOf(*part) > scratchOf(call)) continue;
    if (part->scratch) part->scratch = call.scratch;
    return part;
  }
  return std::nullopt;
}

/// The fewest calls whose weights each take at most `room`, or else the step itself.
Block partsThatFit(const Step& step, int64_t room, ProgramBuilder& builder) {
  const auto* call = std::get_if<Call>(&step.action);
  const int64_t whole = roomFor(builder.program(), step);
  if (!call || whole <= room || call->kernel->facts().sharesFilter) return {step};
  const std::optional<Partition>& partition = call->kernel->facts().partition;
  if (!partition || !partition->sharesInput || !canDivide(*call, *partition)) return {step};

  const int64_t extent = call->outputs[0].layout.type.shape[partition->axis];
  const int64_t granule = channelGranule(*call, builder.options().target);
  const int64_t estimate = static_cast<int64_t>(static_cast<double>(extent) * room / whole);
  for (int64_t size = roundDown(estimate, granule); size > 0; size = roundDown(size - ceilDiv(size, 8), granule)) {
    Block parts;
    const auto fits = [&](Range channels) {
      std::optional<Call> part = channelsOf(*call, channels, builder);
      return part && roomFor(builder.program(), parts.emplace_back(Step{std::move(*part)})) <= room;
    };
    if (std::ranges::all_of(divideWithoutSliver(extent, ceilDiv(extent, size), granule), fits)) return parts;
  }
  return {step};
}

/// What one step reads from its half of the buffer.
struct Load {
  size_t step = 0;
  /// Buffers and their offsets in the half, the largest first.
  std::vector<std::pair<int, int64_t>> weights;
  int64_t bytes = 0;
};

std::vector<Load> loadsOf(const Program& program, int64_t room) {
  std::vector<Load> loads;
  for (size_t i = 0; i < program.inference.size(); ++i) {
    Load load{.step = i};
    for (const int buffer : weightsOf(program, {&program.inference[i], 1})) {
      if (load.bytes + roomFor(program, buffer) > room) continue;
      load.weights.emplace_back(buffer, load.bytes);
      load.bytes += roomFor(program, buffer);
    }
    if (load.bytes > 0) loads.push_back(std::move(load));
  }
  return loads;
}

class Stager {
 public:
  Stager(ProgramBuilder& builder, std::vector<Load> loads)
      : builder_(builder), program_(builder.program()), loads_(std::move(loads)) {
    std::array<int64_t, 2> halves{};
    for (size_t i = 0; i < loads_.size(); ++i) halves[i % 2] = std::max(halves[i % 2], loads_[i].bytes);
    secondHalf_ = halves[0];
    const TensorType type{DType::U8, {halves[0] + halves[1]}};
    const Region region = workingRegion(program_);
    buffer_ = addBuffer(program_, "staged weights", region, type, program_.regions.alignment).buffer;
    program_.buffers[buffer_].offset = program_.regions[region].bytes;
    program_.regions[region].bytes += type.bytes();
    layer_ = static_cast<int>(program_.layers.size());
    program_.layers.push_back(layerOf(*makeStagingKernel(Hook::StartCopy, type, builder.options()), type, {}));
  }

  void run() {
    size_t next = 0;
    begin(next);
    for (size_t i = 0; i < program_.inference.size(); ++i) {
      Step& step = program_.inference[i];
      if (next < loads_.size() && loads_[next].step == i) {
        append(Hook::FinishCopy, next, loads_[next].weights.front());
        redirect(step, next);
        if (++next < loads_.size()) begin(next);
      }
      result_.push_back(std::move(step));
    }
    program_.inference = std::move(result_);
  }

 private:
  int64_t startOf(size_t load) const { return load % 2 == 0 ? 0 : secondHalf_; }

  /// One copy is under way at a time, and the largest is left so.
  void begin(size_t load) {
    for (const auto& weights : std::span(loads_[load].weights).subspan(1)) {
      append(Hook::StartCopy, load, weights);
      append(Hook::FinishCopy, load, weights);
    }
    append(Hook::StartCopy, load, loads_[load].weights.front());
  }

  void append(Hook hook, size_t load, std::pair<int, int64_t> weights) {
    const TensorType type{DType::U8, {program_.buffers[weights.first].bytes}};
    const View from{.buffer = weights.first, .layout = Layout::dense(type)};
    const View to{.buffer = buffer_, .offset = startOf(load) + weights.second, .layout = from.layout};
    Call call = builder_.partOfLayer(layer_, makeStagingKernel(hook, type, builder_.options()),
                                     {hook == Hook::StartCopy ? from : to}, {to});
    if (program_.yieldCycles > 0) call.stint = Stint{.cycles = static_cast<int64_t>(call.kernel->cycles(0))};
    result_.push_back({std::move(call)});
  }

  void redirect(Step& step, size_t load) const {
    const std::map<int, int64_t> offsets(loads_[load].weights.begin(), loads_[load].weights.end());
    forEachView(step, [&](View& view, Access) {
      if (!offsets.contains(view.buffer)) return;
      view.offset += startOf(load) + offsets.at(view.buffer);
      view.buffer = buffer_;
    });
  }

  ProgramBuilder& builder_;
  Program& program_;
  std::vector<Load> loads_;
  int buffer_ = 0;
  int64_t secondHalf_ = 0;
  /// All the copies are one layer.
  int layer_ = 0;
  Block result_;
};

}  // namespace

void divideForStaging(Program& program, const KernelOptions& options, int64_t bytes) {
  ProgramBuilder builder(program, options);
  Block result;
  for (const Step& step : program.inference)
    std::ranges::move(partsThatFit(step, bytes / 2, builder), std::back_inserter(result));
  program.inference = std::move(result);
  replanConstants(program);
}

void stageWeights(Program& program, const KernelOptions& options, int64_t bytes) {
  ProgramBuilder builder(program, options);
  std::vector<Load> loads = loadsOf(program, bytes / 2);
  if (!loads.empty()) Stager(builder, std::move(loads)).run();
}

int64_t unstagedBytes(const Program& program) {
  int64_t bytes = 0;
  for (const int buffer : weightsOf(program, program.inference)) bytes += program.buffers[buffer].bytes;
  return bytes;
}

}  // namespace ingot
