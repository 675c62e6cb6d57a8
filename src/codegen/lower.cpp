#include "codegen/lower.h"

#include <unordered_map>

#include <llvm/IR/Module.h>
#include <llvm/IR/StructuralHash.h>
#include <llvm/Transforms/Utils/FunctionComparator.h>

#include "codegen/llvm_builder.h"
#include "support/error.h"

namespace ingot {
namespace {

ValType pointerTo(DType dtype) { return {dtype, 1, /*pointer=*/true}; }

/// The views whose addresses are the first arguments of a kernel's function.
std::vector<const View*> viewsOf(const Call& call) {
  std::vector<const View*> views;
  for (const View& view : call.inputs) views.push_back(&view);
  for (const View& view : call.outputs) views.push_back(&view);
  if (call.scratch) views.push_back(&*call.scratch);
  return views;
}

struct KernelFunction {
  llvm::Function* function = nullptr;
  bool canFail = false;
};

/// Makes a module's functions.
class Functions {
 public:
  Functions(const Program& program, const Target& target, const std::string& name, llvm::Module& module)
      : program_(program), target_(target), name_(name), module_(module) {}

  llvm::Function* declareEntry(const std::string& name) {
    llvm::Function* entry = declare(name, llvm::Function::ExternalLinkage, 3, /*withRow=*/false);
    entry->addFnAttr(llvm::Attribute::OptimizeForSize);
    return entry;
  }

  llvm::FunctionCallee hook(const char* name) {
    return module_.getOrInsertFunction(name, llvm::Type::getVoidTy(module_.getContext()), integer(target_.intType));
  }

  /// The function that does the call's work: an earlier one, if that has the same code.
  KernelFunction kernel(const Call& call) {
    llvm::Function* function = declareKernel(call);
    LlvmBuilder code(*function, target_);
    withContext(call.kernel->description(), [&] { call.kernel->emit(code, argumentsOf(call, code)); });
    code.finish(code.canFail());

    std::vector<llvm::Function*>& alike = kernelsByHash_[llvm::StructuralHash(*function, /*DetailedHash=*/true)];
    for (llvm::Function* earlier : alike) {
      if (llvm::FunctionComparator(earlier, function, &numbering_).compare() != 0) continue;
      function->eraseFromParent();
      return {earlier, code.canFail()};
    }
    alike.push_back(function);
    function->setName(fmt::format("{}_layer{}", name_, call.layer));
    extraStack_[function->getName().str()] = code.assemblyStackBytes();
    return {function, code.canFail()};
  }

  const ExtraStack& extraStack() const { return extraStack_; }

 private:
  llvm::Type* integer(DType dtype) const { return llvm::Type::getIntNTy(module_.getContext(), 8 * sizeOf(dtype)); }

  llvm::Function* declare(const std::string& name, llvm::Function::LinkageTypes linkage, size_t pointers,
                          bool withRow) {
    std::vector<llvm::Type*> parameters(pointers, llvm::PointerType::getUnqual(module_.getContext()));
    if (withRow) parameters.push_back(integer(target_.indexType));
    auto* type = llvm::FunctionType::get(integer(target_.intType), parameters, /*isVarArg=*/false);
    llvm::Function* function = llvm::Function::Create(type, linkage, name, module_);
    function->setDSOLocal(true);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    function->addFnAttr(llvm::Attribute::NoInline);
    // With no red zone, a frame's size is all the stack that the function touches.
    function->addFnAttr(llvm::Attribute::NoRedZone);
    function->addFnAttr("frame-pointer", "none");
    function->addFnAttr("no-builtins");
    function->addFnAttr("no-jump-tables", "true");
    function->addFnAttr("no-trapping-math", "true");
    if (target_.has("avx512f")) {
      function->addFnAttr("prefer-vector-width", "512");
      function->addFnAttr("min-legal-vector-width", "512");
    }
    return function;
  }

  llvm::Function* declareKernel(const Call& call) {
    const std::vector<const View*> views = viewsOf(call);
    llvm::Function* function = declare("", llvm::Function::InternalLinkage, views.size(), call.pace.has_value());
    for (unsigned i = 0; i < views.size(); ++i) {
      // Any other tensor may lie on an output.
      if (program_.buffers[views[i]->buffer].region != Region::Constants) continue;
      function->addParamAttr(i, llvm::Attribute::NoAlias);
      function->addParamAttr(i, llvm::Attribute::ReadOnly);
    }
    return function;
  }

  KernelArguments argumentsOf(const Call& call, LlvmBuilder& code) const {
    unsigned position = 0;
    const auto operand = [&](const View& view) {
      return Operand{view.layout, code.argument(position++, pointerTo(view.layout.type.dtype))};
    };
    KernelArguments arguments;
    for (const View& view : call.inputs) arguments.inputs.push_back(operand(view));
    for (const View& view : call.outputs) arguments.outputs.push_back(operand(view));
    if (call.scratch) arguments.scratch = code.argument(position++, pointerTo(DType::U8));
    arguments.firstRow =
        call.pace ? code.argument(position, {target_.indexType}) : indexConstant(code, call.rows.begin);
    arguments.rowCount = call.rows.size();
    return arguments;
  }

  const Program& program_;
  const Target& target_;
  const std::string& name_;
  llvm::Module& module_;
  std::unordered_map<llvm::stable_hash, std::vector<llvm::Function*>> kernelsByHash_;
  llvm::GlobalNumberState numbering_;
  ExtraStack extraStack_;
};

/// Turns a block of steps into the body of an entry.
class EntryWriter {
 public:
  EntryWriter(const Program& program, const Target& target, Functions& functions, llvm::Function& entry, bool hooks)
      : program_(program), functions_(functions), code_(entry, target), hooks_(hooks) {}

  void write(const Block& block) {
    emit(block);
    code_.finish(/*withStatus=*/true);
  }

 private:
  void emit(const Block& block) {
    for (const Step& step : block) std::visit([&](const auto& action) { emit(action); }, step.action);
  }

  void emit(const Call& call) {
    if (!call.pace) return emitRun(call, {});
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
    if (firstRow) operands.push_back(firstRow);
    const Val status = code_.call(kernel.function, operands);
    callHook(afterLayerSymbol, call.layer);
    if (kernel.canFail) code_.failIf(notEqual(status, 0));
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
    trips_.pop_back();
  }

  void emit(const Branch& branch) {
    when(load(addressOf(branch.condition)), [&] { emit(branch.thenBlock); }, [&] { emit(branch.elseBlock); });
  }

  void callHook(const char* name, int layer) {
    if (hooks_) code_.call(functions_.hook(name), {constant(code_, Scalar::ofInteger(code_.target().intType, layer))});
  }

  Val addressOf(const View& view) {
    const Buffer& buffer = program_.buffers[view.buffer];
    Val bytes = indexConstant(code_, buffer.offset + view.offset);
    for (size_t depth = 0; depth < view.advance.size(); ++depth) {
      if (view.advance[depth] == 0) continue;
      ensure(depth < trips_.size(), "a view advances outside a loop");
      bytes = bytes + trips_[depth] * view.advance[depth];
    }
    const Val region = code_.argument(static_cast<unsigned>(buffer.region), pointerTo(DType::U8));
    return reinterpret(region + bytes, view.layout.type.dtype);
  }

  const Program& program_;
  Functions& functions_;
  LlvmBuilder code_;
  bool hooks_;
  /// The numbers of the enclosing loops' trips, outermost first.
  Vals trips_;
};

}  // namespace

ExtraStack lowerProgram(const Program& program, const Target& target, const CodegenOptions& options,
                        llvm::Module& module) {
  Functions functions(program, target, options.name, module);
  llvm::Function* entry = functions.declareEntry(options.name);
  EntryWriter(program, target, functions, *entry, options.layerHooks).write(program.inference);
  if (!program.states.empty()) {
    llvm::Function* reset = functions.declareEntry(resetSymbol(options.name));
    EntryWriter(program, target, functions, *reset, /*hooks=*/false).write(program.reset);
  }
  return functions.extraStack();
}

}  // namespace ingot
