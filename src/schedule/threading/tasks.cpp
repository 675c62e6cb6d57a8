#include "schedule/threading/tasks.h"

#include <algorithm>

#include "schedule/threading/narrowing.h"
#include "schedule/views.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

using Calls = std::vector<Call>;

/// Some five microseconds: handing a task over, and its data to another core's cache, costs a fair part of that.
constexpr int64_t fewestCyclesOfTask = 16'000;
constexpr int64_t bytesPerCycle = 16;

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

/// "conv 3x3, winograd 4x4" of a description that goes on to name a tile. Unlike the tile, it decides the roundings.
std::string methodOf(const Kernel& kernel) {
  const std::string description = kernel.description();
  return description.substr(0, description.rfind(','));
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
  const Layer& layerOf(const Call& call) const { return builder_.program().layers[call.layer]; }

  int64_t estimateCycles(const Call& call) const {
    int64_t bytes = 0;
    for (size_t i = 0; i < operandCount(call); ++i) bytes += operandOf(call, i).layout.type.bytes();
    return layerOf(call).macs / (2 * builder_.options().target.lanes(DType::F32)) + bytes / bytesPerCycle;
  }

  /// None, or several.
  Calls tasksOf(const Call& call) {
    const int64_t count = std::min<int64_t>(threads_, estimateCycles(call) / fewestCyclesOfTask);
    if (count < 2 || call.observation != Observation::None) return {};
    Calls tasks = byLines(call, count);
    if (tasks.empty()) tasks = byChannels(call, count);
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

  /// Tasks of rows all read all the weights, and tasks of channels all the input. The larger is the one to divide.
  Calls byChannels(const Call& call, int64_t count) {
    const Node* node = layerOf(call).node;
    const auto* conv = node ? node->as<op::Conv>() : nullptr;
    if (!node || !(conv ? conv->groups == 1 : node->as<op::MatMul>() != nullptr)) return {};
    int64_t weightBytes = 0;
    for (const View& input : call.inputs) {
      if (builder_.program().buffers[input.buffer].region == Region::Constants)
        weightBytes += input.layout.type.bytes();
    }
    if (weightBytes <= node->operands[0].type().bytes() && call.rows.size() >= count) return {};

    const TensorType& result = node->results[0];
    // No two tasks write to one cache line, and none is left with so few channels that it would sum them differently.
    const int64_t granule = builder_.options().target.alignment() / sizeOf(result.dtype);
    std::vector<Range> ranges = divide(result.shape.back(), count, granule);
    if (ranges.size() > 1 && ranges.back().size() < granule) {
      ranges.pop_back();
      ranges.back().end = result.shape.back();
    }
    return narrowed(call, result.rank() - 1, ranges);
  }

  /// Long, dense lines are each summed alone, and so in the same order however many there are.
  Calls byLines(const Call& call, int64_t count) {
    constexpr int64_t shortestLine = 64;
    const Node* node = layerOf(call).node;
    const auto* softmax = node ? node->as<op::Softmax>() : nullptr;
    const auto* normalize = node ? node->as<op::Normalize>() : nullptr;
    if (!softmax && !normalize) return {};
    const Shape& shape = node->results[0].shape;
    const int line = softmax ? softmax->axis : normalize->axis;
    if (line == 0 || line + 1 != shape.size() || shape.back() < shortestLine) return {};
    if (!call.inputs[0].layout.meets(LayoutNeed::DenseLastAxis)) return {};
    if (!call.outputs[0].layout.meets(LayoutNeed::DenseLastAxis)) return {};
    const auto longest = std::max_element(shape.begin(), shape.end() - 1);
    return narrowed(call, static_cast<int>(longest - shape.begin()), divide(*longest, count, 1));
  }

  Calls narrowed(const Call& call, int axis, const std::vector<Range>& ranges) {
    if (ranges.size() < 2) return {};
    Calls tasks;
    for (const Range range : ranges) {
      std::optional<Call> task = narrowCall(builder_, call, axis, range);
      if (!task || methodOf(*task->kernel) != methodOf(*call.kernel)) return {};
      tasks.push_back(std::move(*task));
    }
    return tasks;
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
