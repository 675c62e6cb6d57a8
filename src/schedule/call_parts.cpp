#include "schedule/call_parts.h"

#include <algorithm>

#include "schedule/views.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// An extent of 1 is broadcast, and stays, as does a length.
View partOf(const View& view, int axis, Range range) {
  const Shape& shape = view.layout.type.shape;
  return shape.empty() || shape[axis] == 1 ? view : along(view, axis, range.begin, range.size());
}

}  // namespace

std::vector<Range> divideEvenly(int64_t extent, int64_t parts, int64_t granule) {
  const int64_t size = roundUp(ceilDiv(extent, parts), granule);
  std::vector<Range> ranges;
  for (int64_t begin = 0; begin < extent; begin += size) ranges.push_back({begin, std::min(begin + size, extent)});
  return ranges;
}

std::vector<Range> divideWithoutSliver(int64_t extent, int64_t parts, int64_t granule) {
  std::vector<Range> ranges = divideEvenly(extent, parts, granule);
  if (ranges.size() > 1 && ranges.back().size() < granule) {
    ranges.pop_back();
    ranges.back().end = extent;
  }
  return ranges;
}

bool canDivide(const Call& call, const Partition& partition) {
  return call.inputs[0].layout.meets(partition.need) && call.outputs[0].layout.meets(partition.need);
}

int64_t channelGranule(const Call& call, const Target& target) {
  return std::max(8, target.alignment() / sizeOf(call.outputs[0].layout.type.dtype));
}

int64_t rowGranule(const Kernel& kernel, int64_t rows) {
  constexpr int64_t most = 4;
  if (kernel.inputs().empty() || rows <= most) return 1;
  for (int64_t count = 1; count <= most; ++count) {
    if (kernel.rowsNeeded(0, {0, count + 1}) != kernel.rowsNeeded(0, {0, 1})) return count;
  }
  return 1;
}

std::optional<Call> callOfPart(const Call& whole, KernelPart part, const Partition& partition, Range range,
                               ProgramBuilder& builder) {
  std::vector<View> outputs;
  for (const View& output : whole.outputs) {
    outputs.push_back(partOf(output, partition.axis, range));
    if (!outputs.back().layout.meets(part.kernel->outputNeed())) return std::nullopt;
  }
  std::vector<View> inputs;
  for (const auto& [source, need] : part.kernel->inputs()) {
    const size_t i = inputs.size();
    const std::optional<size_t> origin = part.origins[i];
    const bool staysWhole = i == 0 && partition.sharesInput;
    inputs.push_back(!origin      ? builder.kernelConstant(*constantOf(source))
                     : staysWhole ? whole.inputs[*origin]
                                  : partOf(whole.inputs[*origin], partition.axis, range));
    if (!inputs[i].layout.meets(need)) return std::nullopt;
    const bool isInPlace = origin && coincide(whole.inputs[*origin], whole.outputs[0]);
    if (isInPlace && (staysWhole || !part.kernel->canOverwrite(i))) return std::nullopt;
  }
  return builder.partOfLayer(whole.layer, std::move(part.kernel), std::move(inputs), std::move(outputs));
}

}  // namespace ingot
