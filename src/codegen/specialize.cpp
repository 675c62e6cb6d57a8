#include "codegen/specialize.h"

#include <algorithm>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/StructuralHash.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "codegen/back_end.h"
#include "codegen/custom_bitcode.h"

namespace ingot {
namespace {

// Neither of these turns a loop into a library call.
constexpr const char* foldingPasses =
    "loop(indvars,loop-deletion,loop-unroll-full),sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "gvn,sccp,correlated-propagation,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch)";
constexpr const char* vectorizingPasses =
    "loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,slp-vectorizer,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),adce,simplifycfg";

constexpr int mostRounds = 16;
/// Helpers are no longer inlined into a kernel of this many instructions.
constexpr unsigned mostInstructions = 20'000;

using FunctionSet = llvm::SetVector<llvm::Function*>;

std::vector<llvm::CallBase*> callsOfBitcode(llvm::Function& caller) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(caller)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
    if (callee && !callee->isDeclaration() && callee->hasFnAttribute(bitcodeAttribute)) calls.push_back(call);
  }
  return calls;
}

bool isRecursive(llvm::Function& function) {
  FunctionSet reached;
  reached.insert(&function);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const llvm::CallBase* call : callsOfBitcode(*reached[next])) {
      if (call->getCalledFunction() == &function) return true;
      reached.insert(call->getCalledFunction());
    }
  }
  return false;
}

/// Makes a function that was compiled with its file's flags follow the bundle's, since the file was for the same kind
/// of processor but perhaps not the same one. One with a target of its own is left to be called.
void retarget(llvm::Function& function, const std::vector<llvm::Attribute>& usualFeatures) {
  function.addFnAttr(llvm::Attribute::NoRedZone);
  function.removeFnAttr(llvm::Attribute::UWTable);
  // Clang gives every function both of these at -O0.
  if (function.hasOptNone()) {
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
  }
  if (std::ranges::count(usualFeatures, function.getFnAttribute("target-features")) == 0) {
    return function.addFnAttr(llvm::Attribute::NoInline);
  }
  for (const char* name : {"target-cpu", "tune-cpu", "target-features", "use-soft-float"}) function.removeFnAttr(name);
}

bool inlineCall(llvm::CallBase& call) {
  llvm::InlineFunctionInfo info;
  return llvm::isInlineViable(*call.getCalledFunction()).isSuccess() &&
         llvm::InlineFunction(call, info, /*MergeAttributes=*/true).isSuccess();
}

void inlineHelpers(llvm::Function& kernel) {
  for (bool inlined = true; std::exchange(inlined, false);) {
    for (llvm::CallBase* call : callsOfBitcode(kernel)) {
      llvm::Function& helper = *call->getCalledFunction();
      if (kernel.getInstructionCount() > mostInstructions) return;
      if (!helper.hasFnAttribute(llvm::Attribute::NoInline) && !isRecursive(helper)) inlined |= inlineCall(*call);
    }
  }
}

/// Whether the loop only searches the operator's description: its records on the stack, or constants such as names.
bool searchesDescription(const llvm::Loop& loop) {
  bool indexesRecords = false;
  bool readsOthers = false;
  bool readsConstants = false;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      if (instruction.mayWriteToMemory()) return false;
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (!load || loop.isLoopInvariant(load->getPointerOperand())) continue;
      const llvm::Value* object = llvm::getUnderlyingObject(load->getPointerOperand());
      const auto* slot = llvm::dyn_cast<llvm::AllocaInst>(object);
      const auto* array = slot ? llvm::dyn_cast<llvm::ArrayType>(slot->getAllocatedType()) : nullptr;
      const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
      indexesRecords |= array && array->getElementType()->isStructTy();
      (global && global->isConstant() && load->getType()->isIntegerTy() ? readsConstants : readsOthers) = true;
    }
  }
  return indexesRecords || (readsConstants && !readsOthers);
}

/// Unrolled, a search folds to its answer. LLVM's own thresholds would not allow for that.
void markSearchesForUnrolling(llvm::Function& kernel) {
  const llvm::DominatorTree dominators(kernel);
  const llvm::LoopInfo loops(dominators);
  llvm::LLVMContext& context = kernel.getContext();
  llvm::MDNode* unrollFully = llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.full"));
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!searchesDescription(*loop)) continue;
    loop->setLoopID(
        llvm::makePostTransformationMetadata(context, loop->getLoopID(), {"llvm.loop.unroll."}, unrollFully));
  }
}

void specialize(llvm::CallBase& call, llvm::TargetMachine& machine) {
  llvm::Function& kernel = *call.getFunction();
  const llvm::Function& function = *call.getCalledFunction();
  call.setCallingConv(function.getCallingConv());
  kernel.addFnAttr(bitcodeAttribute);
  if (!function.hasFnAttribute("no-builtins")) kernel.removeFnAttr("no-builtins");
  // A custom operator's results overlap none of its operands.
  for (llvm::Argument& operand : kernel.args()) operand.addAttr(llvm::Attribute::NoAlias);
  inlineCall(call);

  uint64_t before = 0;
  for (int round = 0; round < mostRounds; ++round) {
    inlineHelpers(kernel);
    markSearchesForUnrolling(kernel);
    runPasses(kernel, foldingPasses, machine);
    const uint64_t after = llvm::StructuralHash(kernel, /*DetailedHash=*/true);
    if (std::exchange(before, after) == after) break;
  }
  runPasses(kernel, vectorizingPasses, machine);
}

/// C leaves a table writable unless it is declared const.
void markUnwrittenVariables(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    llvm::GlobalStatus status;
    if (!variable.hasLocalLinkage() || llvm::GlobalStatus::analyzeGlobal(&variable, status)) continue;
    if (status.StoredType == llvm::GlobalStatus::NotStored) variable.setConstant(true);
  }
}

}  // namespace

void specializeCalls(std::span<llvm::Function* const> functions, llvm::TargetMachine& machine) {
  llvm::Module& module = *functions.front()->getParent();
  std::vector<llvm::Attribute> usualFeatures;
  for (const llvm::Function* function : functions) usualFeatures.push_back(function->getFnAttribute("target-features"));
  std::vector<llvm::CallBase*> calls;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    if (function.hasFnAttribute(bitcodeAttribute)) {
      retarget(function, usualFeatures);
      runPasses(function, "sroa,instcombine<no-verify-fixpoint>,simplifycfg", machine);
    } else {
      llvm::append_range(calls, callsOfBitcode(function));
    }
  }
  markUnwrittenVariables(module);
  for (llvm::CallBase* call : calls) specialize(*call, machine);
  runPasses(module, "globaldce", machine);
}

}  // namespace ingot
