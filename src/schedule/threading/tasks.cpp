#include "schedule/threading/tasks.h"

#include <algorithm>

#include "schedule/rows/stage.h"
#include "schedule/views.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

using Calls = std::vector<Call>;

/// Some five microseconds: handing a task over, and its data to another core's cache, costs a fair part of that.
constexpr double fewestCyclesOfTask = 16'000;

/// Ranges of one size, a multiple of `granule`, and a shorter one at the end.
std::vector<Range> divide(int64_t extent, int64_t parts, int64_t granule) {
  const int64_t size = roundUp(ceilDiv(extent, parts), granule);
  std::vector<Range> ranges;
  for (int64_t begin = 0; begin < extent; begin += size) ranges.push_back({begin, std::min(begin + size, extent)});
  return ranges;
}

/// How many rows the kernel computes together, as Winograd's method does. Those need the same input.
int64_t rowGranule(const Kernel& kernel, int64_t rows) {
  constexpr int64_t most = 4;
  if (kernel.inputs().empty() || rows <= most) return 1;
  for (int64_t count = 1; count <= most; ++count) {
    if (kernel.rowsNeeded(0, {0, count + 1}) != kernel.rowsNeeded(0, {0, 1})) return count;
  }
  return 1;
}

/// An extent of 1 is broadcast, and stays.
View partOf(const View& view, int axis, Range range) {
  Shape shape = view.layout.type.shape;
  if (shape[axis] == 1) return view;
  Dims starts(shape.size(), 0);
  starts[axis] = range.begin;
  shape[axis] = range.size();
  return window(view, starts, shape);
}

class Splitter {
 public:
  Splitter(ProgramBuilder& builder, int threads) : builder_(builder), threads_(threads) {}

  void split(Block& block) {
    Block result;
    for (Step& step : block) {
      if (auto* loop = std::get_if<Repeat>(&step.action)) split(loop->body);
      if (auto* branch = std::get_if<Branch>(&step.action)) {
        split(branch->thenBlock);
        split(branch->elseBlock);
      }
      const auto* call = std::get_if<Call>(&step.action);
      Calls tasks = call ? tasksOf(*call) : Calls{};
      if (tasks.empty()) result.push_back(std::move(step));
      for (int i = 0; i < tasks.size(); ++i) {
        tasks[i].task = Task{i, static_cast<int>(tasks.size())};
        result.push_back({std::move(tasks[i])});
      }
    }
    block = std::move(result);
  }

 private:
  /// None, or several.
  Calls tasksOf(const Call& call) {
    const auto count =
        static_cast<int64_t>(std::min<double>(threads_, call.kernel->cycles(call.rows.size()) / fewestCyclesOfTask));
    if (count < 2 || call.observation != Observation::None) return {};
    Calls tasks;
    for (const Range range : rangesOfParts(call, count)) {
      std::optional<Call> task = partOfCall(call, range);
      if (!task) return byRows(call, count);
      tasks.push_back(std::move(*task));
    }
    return tasks.empty() ? byRows(call, count) : tasks;
  }

  Calls byRows(const Call& call, int64_t count) {
    if (call.rows.size() < 2) return {};
    Calls tasks;
    for (const Range rows : divide(call.rows.size(), count, rowGranule(*call.kernel, call.rows.size()))) {
      tasks.push_back(call);
      tasks.back().rows = rows;
      builder_.giveScratch(tasks.back());
    }
    return tasks;
  }

  /// None, or several.
  std::vector<Range> rangesOfParts(const Call& call, int64_t count) const {
    const std::optional<Partition>& partition = call.kernel->facts().partition;
    if (!partition || !call.inputs[0].layout.meets(partition->need) || !call.outputs[0].layout.meets(partition->need))
      return {};
    const TensorType& result = call.outputs[0].layout.type;
    int64_t granule = 1;
    if (partition->sharesInput) {
      // Tasks of rows all read all the weights, and these all the input. The larger is the one to divide.
      const bool hasLargerInput = constantBytesOf(builder_.program(), call) <= call.inputs[0].layout.type.bytes();
      if (hasLargerInput && call.rows.size() >= count) return {};
      // No two tasks write to one cache line, and none is left with so few channels that it would sum them differently.
      granule = builder_.options().target.alignment() / sizeOf(result.dtype);
    }
    std::vector<Range> ranges = divide(result.shape[partition->axis], count, granule);
    if (ranges.size() > 1 && ranges.back().size() < granule) {
      ranges.pop_back();
      ranges.back().end = result.shape[partition->axis];
    }
    return ranges.size() > 1 ? ranges : std::vector<Range>();
  }

  /// There is none if the part's kernel cannot work on the tensors where they lie.
  std::optional<Call> partOfCall(const Call& call, Range range) {
    const Partition& partition = *call.kernel->facts().partition;
    std::optional<KernelPart> part = call.kernel->part(range, builder_.options());
    if (!part) return std::nullopt;
    std::vector<View> inputs;
    for (const auto& [source, need] : part->kernel->inputs()) {
      const std::optional<size_t> origin = part->origins[inputs.size()];
      const bool staysWhole = inputs.empty() && partition.sharesInput;
      inputs.push_back(!origin      ? builder_.kernelConstant(*constantOf(source))
                       : staysWhole ? call.inputs[*origin]
                                    : partOf(call.inputs[*origin], partition.axis, range));
      if (!inputs.back().layout.meets(need)) return std::nullopt;
    }
    const View output = partOf(call.outputs[0], partition.axis, range);
    if (!output.layout.meets(part->kernel->outputNeed())) return std::nullopt;
    return builder_.partOfLayer(call.layer, std::move(part->kernel), std::move(inputs), {output});
  }

  ProgramBuilder& builder_;
  int threads_;
};

}  // namespace

void splitIntoTasks(ProgramBuilder& builder, int threads) {
  builder.program().threads = threads;
  Splitter(builder, threads).split(builder.program().inference);
}

}  // namespace ingot
