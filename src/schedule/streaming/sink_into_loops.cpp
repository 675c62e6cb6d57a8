#include "schedule/streaming/sink_into_loops.h"

#include <algorithm>

#include "schedule/regions.h"
#include "schedule/streaming/stage.h"

namespace ingot {
namespace {

/// Whether the loop only reads the buffer, one row a trip; and if so, in which direction.
std::optional<Direction> directionOfReads(const Step& step, int buffer, int64_t rowBytes, int64_t trips) {
  bool rises = true;
  bool falls = true;
  forEachView(step, [&](const View& view, Access access) {
    if (view.buffer != buffer) return;
    const Range bytes = spannedBytes(view);
    const auto readsFrom = [&](int64_t row, int64_t advance) {
      return access == Access::Read && view.advance == Dims{advance} && bytes.begin >= row * rowBytes &&
             bytes.end <= (row + 1) * rowBytes;
    };
    rises = rises && readsFrom(0, rowBytes);
    falls = falls && readsFrom(trips - 1, -rowBytes);
  });
  return rises ? std::optional(Direction::Rising) : falls ? std::optional(Direction::Falling) : std::nullopt;
}

bool writesInputOf(const Step& step, const Call& call) {
  bool writes = false;
  forEachView(step, [&](const View& view, Access access) {
    writes = writes || (access == Access::Write && std::ranges::count(call.inputs, view.buffer, &View::buffer) > 0);
  });
  return writes;
}

class Sinker {
 public:
  explicit Sinker(ProgramBuilder& builder)
      : builder_(builder),
        program_(builder.program()),
        lifetimes_(findLifetimes(program_)),
        moments_(momentsOfSteps(program_, lifetimes_)) {}

  /// The step stays where it is, for the caller to remove.
  bool sink(size_t position) {
    const auto* call = streamable(program_.inference[position]);
    if (!call) return false;
    const int buffer = call->outputs[0].buffer;
    const Range lifetime = lifetimes_.buffers[buffer];
    const auto next = std::ranges::lower_bound(moments_, lifetime.end);
    if (lifetime.begin != moments_[position] || next == moments_.end() || *next != lifetime.end) return false;
    const auto between = std::span(program_.inference).first(next - moments_.begin()).subspan(position + 1);
    auto* loop = between.empty() ? nullptr : std::get_if<Repeat>(&between.back().action);
    if (!loop || loop->condition || loop->trips != call->rows.size()) return false;
    for (const Step& step : between) {
      if (writesInputOf(step, *call) || touches(step, buffer) != (&step == &between.back())) return false;
    }

    const int64_t rowBytes = makeStage(program_, *call, 1, Direction::Rising).sweeps.back().ringRowBytes;
    const std::optional<Direction> direction = directionOfReads(between.back(), buffer, rowBytes, loop->trips);
    if (rowBytes == 0 || !direction || !savesMemory(*call, rowBytes, *next)) return false;
    forEachView(between.back(), [&](View& view, Access) {
      if (view.buffer != buffer) return;
      view.offset %= rowBytes;
      view.advance.clear();
    });
    loop->body.insert(loop->body.begin(), {oneRowATrip(*call, *direction)});
    program_.buffers[buffer].bytes = rowBytes;
    program_.buffers[buffer].lastsOneTrip = true;
    return true;
  }

 private:
  bool savesMemory(const Call& call, int64_t rowBytes, int64_t loopEnd) const {
    int64_t keptLonger = 0;
    for (const View& input : call.inputs) {
      if (lifetimes_.buffers[input.buffer].end < loopEnd) keptLonger += workingBytes(program_, input.buffer);
    }
    return keptLonger + rowBytes < program_.buffers[call.outputs[0].buffer].bytes;
  }

  Call oneRowATrip(Call call, Direction direction) const {
    const int64_t rows = call.rows.size();
    const bool falls = direction == Direction::Falling;
    useRing(call, call.outputs[0].buffer, 1);
    call.rows = falls ? Range{rows - 1, rows} : Range{0, 1};
    call.pace = Pace{.runs = rows, .rowAdvance = falls ? -1 : 1};
    builder_.giveScratch(call);
    return call;
  }

  ProgramBuilder& builder_;
  Program& program_;
  Lifetimes lifetimes_;
  Dims moments_;
};

}  // namespace

bool sinkIntoLoops(ProgramBuilder& builder) {
  Block& inference = builder.program().inference;
  Sinker sinker(builder);
  std::vector<bool> sunk(inference.size());
  for (size_t position = 0; position < inference.size(); ++position) sunk[position] = sinker.sink(position);
  return std::erase_if(inference, [&](const Step& step) { return sunk[&step - inference.data()]; }) > 0;
}

}  // namespace ingot
