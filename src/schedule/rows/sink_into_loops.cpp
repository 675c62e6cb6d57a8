#include "schedule/rows/sink_into_loops.h"

#include <algorithm>

#include "schedule/calls.h"
#include "schedule/regions.h"
#include "schedule/rows/stage.h"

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
  return std::ranges::any_of(call.inputs, [&](const View& input) { return writes(step, input.buffer); });
}

/// Makes a loop of that many trips inside the step's loop, which has as many times fewer.
void nest(Step& step, int64_t trips) {
  forEachView(step, [&](View& view, Access) {
    if (!view.advance.empty()) view.advance.insert(view.advance.begin(), view.advance[0] * trips);
  });
  auto& outer = std::get<Repeat>(step.action);
  outer = {.trips = outer.trips / trips, .body = {{Repeat{.trips = trips, .body = std::move(outer.body)}}}};
}

/// `count` rows, and on each trip the next. An extent of 1 is broadcast, and stays.
View rowsForEachTrip(View view, int axis, int64_t count, Direction direction) {
  int64_t& extent = view.layout.type.shape[axis];
  if (extent == 1) return view;
  const int64_t stride = strideBytes(view, axis);
  if (direction == Direction::Falling) view.offset += (extent - count) * stride;
  view.advance = {(direction == Direction::Falling ? -count : count) * stride};
  extent = count;
  return view;
}

/// A call whose rows only one loop reads, one a trip.
struct Feeder {
  const Call& call;
  Step& reader;
  Direction direction;
  int64_t rowBytes = 0;
  int64_t loopEnd = 0;  ///< A moment.

  Repeat& loop() const { return std::get<Repeat>(reader.action); }
  int buffer() const { return call.outputs[0].buffer; }
};

class Sinker {
 public:
  explicit Sinker(ProgramBuilder& builder)
      : builder_(builder),
        program_(builder.program()),
        lifetimes_(findLifetimes(program_)),
        moments_(momentsOfSteps(program_, lifetimes_)) {}

  // Where either of these two sinks a step, it also stays where it is, for the caller to remove.

  bool sinkByRows(size_t position) {
    const std::optional<Feeder> feeder = feederAt(position);
    if (!feeder || !savesMemory(*feeder, 1)) return false;
    keepRows(*feeder, 1);
    feeder->loop().body.insert(feeder->loop().body.begin(), {oneRowATrip(feeder->call, feeder->direction)});
    program_.buffers[feeder->buffer()].lastsOneTrip = true;
    return true;
  }

  /// Takes the fewest rows at a time that slow the product and the loop down by next to nothing.
  bool sinkCheaply(size_t position) {
    constexpr double slowdown = 0.02;
    constexpr int64_t mostRows = 64;
    const std::optional<Feeder> feeder = feederAt(position);
    if (!feeder) return false;
    const Kernel& whole = *feeder->call.kernel;
    const int64_t trips = feeder->loop().trips;
    const double allowed =
        whole.cycles(trips) * (1 + slowdown) +
        slowdown * static_cast<double>(trips) * cyclesOf(feeder->loop().body, builder_.options().target.core());
    // An inner loop would count its trips afresh.
    for (int64_t rows = 1; rows <= (feeder->loop().counter ? 1 : mostRows) && savesMemory(*feeder, rows); ++rows) {
      const int64_t runs = trips / rows;
      if (runs * rows != trips) continue;
      const std::optional<KernelPart> part = whole.partOfRows(rows, builder_.options());
      if (part && static_cast<double>(runs) * part->kernel->cycles(rows) <= allowed && sinkPart(*feeder, *part, rows))
        return true;
    }
    return false;
  }

 private:
  std::optional<Feeder> feederAt(size_t position) const {
    const auto* call = stageable(program_.inference[position]);
    if (!call) return std::nullopt;
    const int buffer = call->outputs[0].buffer;
    const Range lifetime = lifetimes_.buffers[buffer];
    const auto next = std::ranges::lower_bound(moments_, lifetime.end);
    if (lifetime.begin != moments_[position] || next == moments_.end() || *next != lifetime.end) return std::nullopt;
    const auto between = std::span(program_.inference).first(next - moments_.begin()).subspan(position + 1);
    auto* loop = between.empty() ? nullptr : std::get_if<Repeat>(&between.back().action);
    if (!loop || loop->condition || loop->trips != call->rows.size()) return std::nullopt;
    for (const Step& step : between) {
      if (writesInputOf(step, *call) || touches(step, buffer) != (&step == &between.back())) return std::nullopt;
    }

    const int64_t rowBytes = makeStage(program_, *call, 1, Direction::Rising).sweeps.back().ringRowBytes;
    const std::optional<Direction> direction = directionOfReads(between.back(), buffer, rowBytes, loop->trips);
    if (rowBytes == 0 || !direction || (direction == Direction::Falling && call->kernel->facts().hook))
      return std::nullopt;
    return Feeder{*call, between.back(), *direction, rowBytes, *next};
  }

  bool savesMemory(const Feeder& feeder, int64_t rows) const {
    int64_t keptLonger = 0;
    for (const View& input : feeder.call.inputs) {
      if (lifetimes_.buffers[input.buffer].end < feeder.loopEnd) keptLonger += workingBytes(program_, input.buffer);
    }
    return keptLonger + rows * feeder.rowBytes < program_.buffers[feeder.buffer()].bytes;
  }

  /// Shrinks the feeder's result to that many rows, which the loop's body then uses up on each trip.
  void keepRows(const Feeder& feeder, int64_t rows) {
    if (rows > 1) nest(feeder.reader, rows);
    forEachView(feeder.reader, [&](View& view, Access) {
      if (view.buffer != feeder.buffer()) return;
      view.offset %= rows * feeder.rowBytes;
      view.advance = rows > 1 ? Dims{0, view.advance[1]} : Dims();
    });
    program_.buffers[feeder.buffer()].bytes = rows * feeder.rowBytes;
  }

  /// Fails if the part's kernel cannot work on the tensors where they lie.
  bool sinkPart(const Feeder& feeder, const KernelPart& part, int64_t rows) {
    const Call& whole = feeder.call;
    const int axis = *whole.kernel->rowAxis();
    std::vector<View> inputs;
    for (const auto& [source, need] : part.kernel->inputs()) {
      const std::optional<size_t> origin = part.origins[inputs.size()];
      inputs.push_back(origin ? rowsForEachTrip(whole.inputs[*origin], axis, rows, feeder.direction)
                              : builder_.kernelConstant(*constantOf(source)));
      if (!inputs.back().layout.meets(need)) return false;
    }
    View output = whole.outputs[0];
    output.layout.type.shape[axis] = rows;
    keepRows(feeder, rows);
    program_.layers[whole.layer] = layerOf(*part.kernel, output.layout.type, program_.layers[whole.layer].sources);
    Block& body = feeder.loop().body;
    body.insert(body.begin(), {builder_.partOfLayer(whole.layer, part.kernel, std::move(inputs), {output})});
    return true;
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

bool sinkAll(ProgramBuilder& builder, bool (Sinker::*sink)(size_t)) {
  Block& inference = builder.program().inference;
  Sinker sinker(builder);
  std::vector<bool> sunk(inference.size());
  for (size_t position = 0; position < inference.size(); ++position) sunk[position] = (sinker.*sink)(position);
  return std::erase_if(inference, [&](const Step& step) { return sunk[&step - inference.data()]; }) > 0;
}

}  // namespace

bool sinkIntoLoops(ProgramBuilder& builder) { return sinkAll(builder, &Sinker::sinkByRows); }

void sinkIntoLoopsCheaply(ProgramBuilder& builder) {
  Program& program = builder.program();
  const auto isLoop = [](const Step& step) { return std::holds_alternative<Repeat>(step.action); };
  if (std::ranges::none_of(program.inference, isLoop)) return;
  Program before = program;
  if (sinkAll(builder, &Sinker::sinkCheaply) && peakBytes(program) >= peakBytes(before)) program = std::move(before);
}

}  // namespace ingot
