#include "codegen/steps.h"

#include <algorithm>

#include "codegen/debug/dwarf.h"
#include "support/error.h"

namespace ingot {
namespace {

const Call& callOf(const Step& step) { return std::get<Call>(step.action); }

/// LLVM allocates registers in a time that grows faster than the function, so a longer block is written in parts.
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
  StepWriter(const Program& program, Functions& functions, llvm::Function& function, bool hooks)
      : program_(program),
        functions_(functions),
        function_(function),
        code_(function, functions.target()),
        hooks_(hooks) {}

  void writeEntry(const Export& exported, Debugger& debugger) {
    probes_.emplace(debugger.probes, code_);
    if (debugger.dwarf) dwarf_.emplace(*debugger.dwarf, code_, exported.symbol, exported.steps);
    debugger_ = &debugger;
    takeParameters(function_.arg_size());
    emit(exported.steps);
    if (dwarf_) dwarf_->finish();
    code_.finish(/*withStatus=*/true);
  }

  /// The context holds the regions' addresses and then the numbers of `loops` trips, each as an index.
  void writeTasks(std::span<const Step> tasks, size_t loops) {
    const Val context = code_.argument(0, pointerTo(code_.target().indexType));
    for (size_t i = 0; i < plainParameters; ++i) {
      parameters_.push_back(code_.reinterpret(load(context + i), pointerTo(DType::U8)));
    }
    for (size_t i = 0; i < loops; ++i) trips_.push_back(load(context + (plainParameters + i)));
    const Val index = code_.argument(1, {code_.target().intType});
    for (const Step& task : tasks) when(equal(index, callOf(task).task->index), [&] { emit(callOf(task)); });
    code_.finish(/*withStatus=*/false);
  }

 private:
  void takeParameters(size_t count) {
    for (unsigned i = 0; i < count; ++i) parameters_.push_back(code_.argument(i, pointerTo(DType::U8)));
  }

  /// A part takes the entry's parameters, and then the numbers of the enclosing loops' trips.
  void callPart(std::span<const Step> steps) {
    Vals arguments = parameters_;
    for (const Val trip : trips_) arguments.push_back(code_.reinterpret(trip, pointerTo(DType::U8)));
    llvm::Function* function = functions_.declareInternal(".part", arguments.size());

    StepWriter part(program_, functions_, *function, hooks_);
    part.debugger_ = debugger_;
    part.probes_.emplace(debugger_->probes, part.code_);
    part.takeParameters(parameters_.size());
    for (size_t i = parameters_.size(); i < arguments.size(); ++i) {
      const Val trip = part.code_.argument(i, pointerTo(DType::U8));
      part.trips_.push_back(part.code_.reinterpret(trip, {code_.target().indexType}));
    }
    part.emit(steps);
    part.code_.finish(/*withStatus=*/true);
    code_.failWith(code_.call(function, arguments));
  }

  void emit(std::span<const Step> block) {
    // A debugger sees the whole inference as one function.
    const bool inParts = block.size() > longestBlock && !dwarf_;
    while (inParts && !block.empty()) {
      const size_t length = lengthOfPart(block);
      callPart(block.first(length));
      block = block.subspan(length);
    }
    while (!block.empty()) {
      const std::span<const Step> tasks = tasksToHandOver(block);
      const size_t count = std::max<size_t>(tasks.size(), 1);
      const Step* outer = std::exchange(current_, &block.front());
      if (dwarf_) dwarf_->begin(block.front());
      tasks.empty() ? std::visit([&](const auto& action) { emit(action); }, block.front().action) : handOver(tasks);
      for (size_t i = 0; dwarf_ && i < count; ++i) dwarf_->end(block[i]);
      current_ = outer;
      block = block.subspan(count);
    }
  }

  /// Those that the block begins with. A task has no way to report a failure, so one that can fail stays here.
  std::span<const Step> tasksToHandOver(std::span<const Step> block) {
    const auto* call = std::get_if<Call>(&block.front().action);
    if (parameters_.size() != parallelParameters || !call || !call->task || call->task->index != 0) return {};
    const std::span<const Step> tasks = block.first(call->task->count);
    const auto canFail = [&](const Step& task) { return functions_.kernel(callOf(task)).canFail; };
    return std::ranges::any_of(tasks, canFail) ? std::span<const Step>() : tasks;
  }

  void handOver(std::span<const Step> tasks) {
    const int layer = callOf(tasks.front()).layer;
    llvm::Function* task = functions_.declareTask(layer);
    StepWriter(program_, functions_, *task, /*hooks=*/false).writeTasks(tasks, trips_.size());

    const DType index = code_.target().indexType;
    Val& context = contexts_[trips_.size()];
    if (!context) context = code_.stackArray(index, static_cast<int64_t>(plainParameters + trips_.size()));
    for (size_t i = 0; i < plainParameters; ++i) store(context + i, code_.reinterpret(parameters_[i], {index}));
    for (size_t i = 0; i < trips_.size(); ++i) store(context + (plainParameters + i), trips_[i]);
    callHook(beforeLayerSymbol, layer);
    code_.call(functions_.parallelFor(function_.getArg(plainParameters)),
               {code_.argument(plainParameters + 1, pointerTo(DType::U8)), code_.addressOf(*task, DType::U8), context,
                intConstant(std::ssize(tasks))});
    callHook(afterLayerSymbol, layer);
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

  void emitRun(const Call& call, Val firstRow) {
    const KernelFunction kernel = functions_.kernel(call);
    callHook(beforeLayerSymbol, call.layer);
    Vals operands;
    for (const View* view : viewsOf(call)) operands.push_back(addressOf(*view));
    if (takesFirstRow(call)) operands.push_back(firstRow);
    Val status;
    const auto run = [&] { status = code_.call(kernel.function, operands); };
    probes_ ? probes_->surround(call, operands, run) : run();
    callHook(afterLayerSymbol, call.layer);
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
    if (dwarf_) dwarf_->resume(*current_);
    trips_.pop_back();
  }

  void emit(const Branch& branch) {
    when(load(addressOf(branch.condition)), [&] { emit(branch.thenBlock); }, [&] { emit(branch.elseBlock); });
  }

  Val intConstant(int64_t value) { return constant(code_, Scalar::ofInteger(code_.target().intType, value)); }

  void callHook(const char* name, int layer) {
    if (hooks_) code_.call(functions_.hook(name), {intConstant(layer)});
  }

  Val addressOf(const View& view) {
    const Buffer& buffer = program_.buffers[view.buffer];
    Val bytes = indexConstant(code_, buffer.offset + view.offset);
    for (size_t depth = 0; depth < view.advance.size(); ++depth) {
      if (view.advance[depth] == 0) continue;
      ensure(depth < trips_.size(), "a view advances outside a loop");
      bytes = bytes + trips_[depth] * view.advance[depth];
    }
    return reinterpret(parameters_[static_cast<size_t>(buffer.region)] + bytes, view.layout.type.dtype);
  }

  const Program& program_;
  Functions& functions_;
  llvm::Function& function_;
  LlvmBuilder code_;
  bool hooks_;
  /// A task has none of these three.
  Debugger* debugger_ = nullptr;
  std::optional<ProbeWriter> probes_;
  std::optional<FunctionDwarf> dwarf_;
  /// The innermost step that is being written.
  const Step* current_ = nullptr;
  /// The regions' addresses, and then any other parameters of the entry.
  Vals parameters_;
  /// The numbers of the enclosing loops' trips, outermost first.
  Vals trips_;
  /// By the number of enclosing loops.
  std::map<size_t, Val> contexts_;
};

}  // namespace

Debugger::Debugger(const DebugPlan& plan, Functions& baseline) : probes(plan, baseline) {
  if (plan.source) dwarf = std::make_unique<Dwarf>(baseline.module(), *plan.source, baseline.target());
}

Debugger::~Debugger() = default;

void Debugger::finish() const {
  if (dwarf) dwarf->finish();
}

void writeSteps(const Export& exported, Functions& functions, llvm::Function& entry, Debugger& debugger) {
  StepWriter(exported.program, functions, entry, exported.hooks).writeEntry(exported, debugger);
}

}  // namespace ingot
