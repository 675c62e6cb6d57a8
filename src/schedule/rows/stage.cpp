#include "schedule/rows/stage.h"

#include <algorithm>

#include "kernels/reduction/running_total.h"
#include "support/bisection.h"

namespace ingot {
namespace {

int64_t ringRowBytes(const View& view, int axis, LayoutNeed need, const Buffer& buffer) {
  const int64_t rowBytes = strideBytes(view, axis);
  Layout ring = view.layout;
  ring.ring = Ring{axis, 1};
  const Range firstRow = bytesOfRows(view, {axis, {0, 1}});
  const bool rowsAreTheBuffers = rowBytes > 0 && firstRow.end <= rowBytes && buffer.bytes % rowBytes == 0;
  return rowsAreTheBuffers && view.layout.type.shape[axis] > 1 && ring.meets(need) ? rowBytes : 0;
}

/// A kernel that works on squares moves in jumps, which even out over four runs. Few runs may all be at a border.
int64_t advanceOf(const std::vector<Range>& bytes) {
  const size_t runs = bytes.size() < 12 ? 1 : 4;
  int64_t most = 0;
  for (size_t run = runs; run < bytes.size(); ++run) {
    most = std::max({most, bytes[run].begin - bytes[run - runs].begin, bytes[run].end - bytes[run - runs].end});
  }
  return most * static_cast<int64_t>(4 / runs);
}

/// Rows that need the very same input rows are computed together, so taking fewer at a time would repeat work.
int64_t rowsMadeAtOnce(const Call& call) {
  const auto needs = [&](int64_t row) { return call.kernel->rowsNeeded(0, {row, row + 1}); };
  if (call.inputs.empty() || !needs(0)) return 1;
  return lastWhere(1, call.rows.size(), [&](int64_t rows) { return needs(rows - 1) == needs(0); });
}

Sweep sweepOf(const Program& program, const RowStage& stage, size_t operand, Direction direction) {
  const Call& call = *stage.call;
  const bool isInput = operand < call.inputs.size();
  const View& view = operandOf(call, operand);
  const Buffer& buffer = program.buffers[view.buffer];
  Sweep sweep{view.buffer, isInput ? Access::Read : Access::Write, std::vector(stage.runs, spannedBytes(view))};

  const std::optional<RowRange> all = rowsTouched(call, operand, call.rows);
  if (all && strideBytes(view, all->axis) > 0) {
    const LayoutNeed need = isInput ? call.kernel->inputs()[operand].need : call.kernel->outputNeed();
    sweep.ringRowBytes = ringRowBytes(view, all->axis, need, buffer);
    for (int64_t run = 0; run < stage.runs; ++run) {
      const Range rows{run * stage.rowsPerRun, (run + 1) * stage.rowsPerRun};
      sweep.bytes[run] = bytesOfRows(view, *rowsTouched(call, operand, rows));
    }
  }
  if (direction == Direction::Falling) {
    std::ranges::reverse(sweep.bytes);
    for (Range& bytes : sweep.bytes) bytes = {buffer.bytes - bytes.end, buffer.bytes - bytes.begin};
  }
  sweep.advance = advanceOf(sweep.bytes);
  return sweep;
}

}  // namespace

std::optional<Ending> endingFor(const Call& call, ProgramBuilder& builder) {
  const std::optional<RunningTotal> total = call.kernel->asRunningTotal(builder.options());
  const std::optional<View> input = total ? reshaped(call.inputs[0], total->inputShape) : std::nullopt;
  if (!input) return std::nullopt;

  const Shape& shape = call.outputs[0].layout.type.shape;
  const View totals =
      builder.activation(builder.program().layers[call.layer].sources, {total->identity.dtype(), shape});
  View terms = *reshaped(totals, total->totalsShape);
  terms.layout = terms.layout.broadcast(total->termsShape);
  const auto part = [&](const std::shared_ptr<const Kernel>& kernel, std::vector<View> inputs, const View& output) {
    for (size_t i = inputs.size(); i < kernel->inputs().size(); ++i) {
      inputs.push_back(builder.kernelConstant(*constantOf(kernel->inputs()[i].source)));
    }
    return builder.partOfLayer(call.layer, kernel, std::move(inputs), {output});
  };
  return Ending{part(makeFillKernel(shape, total->identity, builder.options()), {}, totals),
                part(total->add, {*input}, terms), part(total->finish, {totals}, call.outputs[0])};
}

const Call* stageable(const Step& step) {
  const auto* call = std::get_if<Call>(&step.action);
  if (!call || call->observation != Observation::None) return nullptr;
  return call->kernel->rowAxis() && call->outputs.size() == 1 ? call : nullptr;
}

RowStage makeStage(const Program& program, const Call& call, int64_t mostRuns, Direction direction) {
  RowStage stage{.call = &call, .runs = std::min(mostRuns, call.rows.size() / rowsMadeAtOnce(call))};
  while (call.rows.size() % stage.runs != 0) --stage.runs;
  stage.rowsPerRun = call.rows.size() / stage.runs;
  stage.scratchBytes = call.kernel->scratchBytes(stage.rowsPerRun);
  stage.cyclesPerRun = call.kernel->cycles(stage.rowsPerRun);
  for (size_t operand = 0; operand < operandCount(call); ++operand) {
    if (program.isConstant(operandOf(call, operand).buffer)) continue;
    stage.sweeps.push_back(sweepOf(program, stage, operand, direction));
  }
  return stage;
}

void useRing(Call& call, int buffer, int64_t rows) {
  for (size_t operand = 0; operand < operandCount(call); ++operand) {
    View& view = operandOf(call, operand);
    if (view.buffer == buffer) view.layout.ring = Ring{rowsTouched(call, operand, call.rows)->axis, rows};
  }
}

}  // namespace ingot
