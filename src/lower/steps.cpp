#include "lower/steps.h"

#include <algorithm>
#include <map>

#include "lower/yielding.h"
#include "support/error.h"

namespace ingot {
namespace {

const Call& callOf(const Step& step) { return std::get<Call>(step.action); }

/// Compilers allocate registers in a time that grows faster than the function, so a longer block is written in parts.
constexpr size_t longestBlock = 512;
constexpr size_t stepsOfPart = 128;

/// Tasks that run at once stay together.
size_t lengthOfPart(std::span<const Step> block) {
  const size_t length = std::min(block.size(), stepsOfPart);
  const auto* last = std::get_if<Call>(&block[length - 1].action);
  return last && last->task ? length + last->task->count - 1 - last->task->index : length;
}

class StepWriter {
 public:
  StepWriter(const Export& exported, Functions& functions, Function function)
      : export_(exported),
        signature_(exported.signature()),
        regions_(exported.program.regions.spaces.size()),
        functions_(functions),
        builder_(functions.define(function)),
        code_(*builder_) {}

  void writeEntry(Debugger& debugger) {
    debug_.emplace(debugger, code_).describe(export_);
    takeParameters();
    startClock();
    emit(export_.steps());
    debug_->finish();
    code_.finish(/*withStatus=*/true);
  }

  /// The context holds the regions' addresses and then the numbers of `loops` trips, each as an index.
  void writeTasks(std::span<const Step> tasks, size_t loops) {
    const Val context = code_.argument(0, pointerTo(code_.target().indexType));
    for (size_t i = 0; i < regions_; ++i) {
      parameters_.push_back(code_.reinterpret(load(context + i), pointerTo(DType::U8)));
    }
    for (size_t i = 0; i < loops; ++i) trips_.push_back(load(context + (regions_ + i)));
    const Val index = code_.argument(1, {code_.target().intType});
    for (const Step& task : tasks) when(equal(index, callOf(task).task->index), [&] { emit(callOf(task)); });
    code_.finish(/*withStatus=*/false);
  }

 private:
  void takeParameters() {
    for (unsigned i = 0; i < signature_.size(); ++i) parameters_.push_back(code_.argument(i, pointerTo(DType::U8)));
  }

  void startClock() {
    const int64_t interval = export_.program.yieldCycles;
    if (interval > 0 && export_.job != Export::Job::Reset) clock_.emplace(code_, export_.entry, interval);
  }

  size_t positionOf(Parameter::Kind kind) const {
    return std::ranges::find(signature_, kind, &Parameter::kind) - signature_.begin();
  }

  /// The one place where a call can be watched.
  void surround(const Call& call, const Vals& addresses, const std::function<void()>& run) {
    debug_ ? debug_->surround(call, addresses, run) : run();
  }

  /// A part takes the entry's parameters, and then the numbers of the enclosing loops' trips.
  void callPart(std::span<const Step> steps) {
    Vals arguments = parameters_;
    for (const Val trip : trips_) arguments.push_back(code_.reinterpret(trip, pointerTo(DType::U8)));
    const Function function = functions_.declareInternal(".part", arguments.size());

    StepWriter part(export_, functions_, function);
    part.debug_.emplace(debug_->debugger(), part.code_);
    part.takeParameters();
    for (size_t i = parameters_.size(); i < arguments.size(); ++i) {
      const Val trip = part.code_.argument(i, pointerTo(DType::U8));
      part.trips_.push_back(part.code_.reinterpret(trip, {code_.target().indexType}));
    }
    part.startClock();
    if (clock_) part.clock_->expire();
    part.emit(steps);
    part.code_.finish(/*withStatus=*/true);
    code_.failWith(code_.call(function, arguments));
    if (clock_) clock_->expire();
  }

  void emit(std::span<const Step> block) {
    // A debugger sees the whole inference as one function.
    const bool inParts = block.size() > longestBlock && !debug_->isDescribed();
    while (inParts && !block.empty()) {
      const size_t length = lengthOfPart(block);
      callPart(block.first(length));
      block = block.subspan(length);
    }
    while (!block.empty()) {
      const std::span<const Step> tasks = tasksToHandOver(block);
      const size_t count = std::max<size_t>(tasks.size(), 1);
      debug_->writeLine(block.first(count), [&] {
        tasks.empty() ? std::visit([&](const auto& action) { emit(action); }, block.front().action) : handOver(tasks);
      });
      block = block.subspan(count);
    }
  }

  /// Those that the block begins with. A task has no way to report a failure, so one that can fail stays here.
  std::span<const Step> tasksToHandOver(std::span<const Step> block) {
    const auto* call = std::get_if<Call>(&block.front().action);
    if (export_.job != Export::Job::ParallelInference || !call || !call->task || call->task->index != 0) return {};
    const std::span<const Step> tasks = block.first(call->task->count);
    const auto canFail = [&](const Step& task) { return functions_.kernel(callOf(task)).canFail; };
    return std::ranges::any_of(tasks, canFail) ? std::span<const Step>() : tasks;
  }

  void handOver(std::span<const Step> tasks) {
    const Call& first = callOf(tasks.front());
    const Function task = functions_.declareTask(first.layer);
    StepWriter(export_, functions_, task).writeTasks(tasks, trips_.size());

    const DType index = code_.target().indexType;
    Val& context = contexts_[trips_.size()];
    if (!context) context = code_.stackArray(index, static_cast<int64_t>(regions_ + trips_.size()));
    for (size_t i = 0; i < regions_; ++i) store(context + i, code_.reinterpret(parameters_[i], {index}));
    for (size_t i = 0; i < trips_.size(); ++i) store(context + (regions_ + i), trips_[i]);
    surround(first, {}, [&] {
      code_.callParallelFor(parameters_[positionOf(Parameter::Kind::ParallelFor)],
                            parameters_[positionOf(Parameter::Kind::Pool)], task, context,
                            constant(code_, Scalar::ofInteger(code_.target().intType, std::ssize(tasks))));
    });
  }

  void emit(const Call& call) {
    if (!call.pace) return emitRun(call, indexConstant(code_, call.rows.begin));
    ensure(!trips_.empty(), "rows advance outside a loop");
    const Pace& pace = *call.pace;
    const Val since = trips_.back() - pace.start;
    const Val isDue = (since >= 0) & (since < pace.runs * pace.period);
    const auto run = [&] { emitRun(call, quotient(since, pace.period) * pace.rowAdvance + call.rows.begin); };
    when(isDue, [&] { pace.period == 1 ? run() : when(notEqual(remainder(since, pace.period), 0), [] {}, run); });
  }

  void emitStints(const Call& call, Val firstRow) {
    const Vals addresses = addressesOf(call);
    const auto emitStint = [&](Val first, int64_t rows) {
      clock_->spend(call.stint->cycles);
      const KernelFunction kernel = functions_.kernel(call, rows);
      Vals operands = addresses;
      if (takesFirstRow(call)) operands.push_back(first);
      const Val status = code_.call(kernel.function, operands);
      if (kernel.canFail) code_.failWith(status);
    };
    code_.remark([&] { return titleOfLayer(export_.program, call.layer); });
    surround(call, addresses, [&] {
      if (call.stint->rows == call.rows.size()) return emitStint(firstRow, call.rows.size());
      forEachBlock(code_, call.rows.size(), call.stint->rows,
                   [&](Val first, int64_t rows) { emitStint(firstRow + first, rows); });
    });
  }

  void emitRun(const Call& call, Val firstRow) {
    if (call.stint) return emitStints(call, firstRow);
    const KernelFunction kernel = functions_.kernel(call);
    Vals operands = addressesOf(call);
    if (takesFirstRow(call)) operands.push_back(firstRow);
    Val status;
    code_.remark([&] { return titleOfLayer(export_.program, call.layer); });
    surround(call, operands, [&] { status = code_.call(kernel.function, operands); });
    if (kernel.canFail) code_.failWith(status);
  }

  void emit(const Repeat& loop) {
    const DType index = code_.target().indexType;
    const bool fitsIndex = loop.trips <= Scalar::highest(index).integer();
    if (!loop.condition && fitsIndex) return repeat(code_, loop.trips, [&](Val trip) { emitTrip(loop, trip); });

    const auto goesOn = [&](const Vals& trip) {
      const Val unfinished = trip[0] < loop.trips;
      if (!loop.condition) return unfinished;
      const auto read = [&] {
        trips_.push_back(convert(trip[0], index));
        const Val holds = load(addressOf(*loop.condition));
        trips_.pop_back();
        return Vals{holds};
      };
      return code_.branch(unfinished, read, [&] { return Vals{unfinished}; })[0];
    };
    code_.loopWhile({constant(code_, Scalar::ofInteger(fitsIndex ? index : DType::I64, 0))}, goesOn,
                    [&](const Vals& trip) {
                      emitTrip(loop, trip[0]);
                      return Vals{trip[0] + 1};
                    });
  }

  void emitTrip(const Repeat& loop, Val trip) {
    trips_.push_back(convert(trip, code_.target().indexType));
    if (loop.counter) store(reinterpret(addressOf(*loop.counter), DType::I32), convert(trip, DType::I32));
    emit(loop.body);
    debug_->resumeLine();
    trips_.pop_back();
  }

  void emit(const Branch& branch) {
    when(load(addressOf(branch.condition)), [&] { emit(branch.thenBlock); }, [&] { emit(branch.elseBlock); });
  }

  Vals addressesOf(const Call& call) {
    Vals addresses;
    for (const View* view : viewsOf(call)) addresses.push_back(addressOf(*view));
    return addresses;
  }

  Val addressOf(const View& view) {
    const Buffer& buffer = export_.program.buffers[view.buffer];
    Val bytes = indexConstant(code_, buffer.offset + view.offset);
    for (size_t depth = 0; depth < view.advance.size(); ++depth) {
      if (view.advance[depth] == 0) continue;
      ensure(depth < trips_.size(), "a view advances outside a loop");
      bytes = bytes + trips_[depth] * view.advance[depth];
    }
    const Val region = parameters_[static_cast<size_t>(buffer.region)];
    if (view.displacement) {
      const Val held = reinterpret(region + (buffer.offset + view.displacement->offset), DType::I32);
      bytes = bytes + convert(load(held), code_.target().indexType);
    }
    return reinterpret(region + bytes, view.layout.type.dtype);
  }

  const Export& export_;
  Signature signature_;
  size_t regions_;
  Functions& functions_;
  std::unique_ptr<FunctionBuilder> builder_;
  FunctionBuilder& code_;
  /// A task has none.
  std::optional<FunctionDebugger> debug_;
  /// In an inference that gives way.
  std::optional<YieldClock> clock_;
  /// The regions' addresses, and then any other parameters of the entry.
  Vals parameters_;
  /// The numbers of the enclosing loops' trips, outermost first.
  Vals trips_;
  /// By the number of enclosing loops.
  std::map<size_t, Val> contexts_;
};

}  // namespace

void writeSteps(const Export& exported, Functions& functions, Function entry, Debugger& debugger) {
  StepWriter(exported, functions, entry).writeEntry(debugger);
}

}  // namespace ingot
