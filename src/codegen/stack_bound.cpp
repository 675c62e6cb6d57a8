#include "codegen/stack_bound.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "codegen/custom_bitcode.h"
#include "codegen/llvm_builder.h"

namespace ingot {
namespace {

class StackWalk {
 public:
  StackWalk(const FrameSizes& frames, const ExtraStack& extraStack, const Target& target)
      : frames_(frames), extraStack_(extraStack), target_(target) {}

  StackBound run(const llvm::Module& module) && {
    for (const llvm::Function& function : module) {
      if (function.hasLocalLinkage() || function.isDeclaration()) continue;
      bound_.bytes = std::max(bound_.bytes, bytesFrom(function));
    }
    return std::move(bound_);
  }

 private:
  /// With the functions that it calls, or hands to `parallel_for`.
  int64_t bytesFrom(const llvm::Function& function) {
    if (function.isDeclaration()) return function.hasFnAttribute(applicationAttribute) ? callOverhead(function) : 0;
    if (const auto [known, isNew] = depths_.try_emplace(&function); !isNew) {
      if (!known->second) bound_.gaps.emplace("recursion");
      return known->second.value_or(0);
    }
    const bool isForeign = function.hasFnAttribute(bitcodeAttribute);
    int64_t deepest = 0;
    int64_t realignment = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (isForeign) realignment = std::max(realignment, inspectForeign(instruction));
      for (const llvm::Value* operand : instruction.operand_values()) {
        if (const auto* callee = llvm::dyn_cast<llvm::Function>(operand))
          deepest = std::max(deepest, bytesFrom(*callee));
      }
    }
    const int64_t bytes = ownBytes(function) + realignment + deepest;
    depths_[&function] = bytes;
    return bytes;
  }

  /// Notes what has no bound, and gives the padding that the instruction may need beyond the frame.
  int64_t inspectForeign(const llvm::Instruction& instruction) {
    if (const auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      if (!slot->isStaticAlloca()) bound_.gaps.emplace("arrays of variable length");
      return static_cast<int64_t>(slot->getAlign().value());
    }
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (!call || call->isInlineAsm()) return 0;
    if (!call->getCalledFunction()) bound_.gaps.emplace("calls through pointers");
    // Its arguments may be pushed, and be larger than words.
    const llvm::DataLayout& layout = call->getDataLayout();
    uint64_t bytes = 0;
    for (unsigned i = 0; i < call->arg_size() && !call->getIntrinsicID(); ++i) {
      llvm::Type* type = call->isByValArgument(i) ? call->getParamByValType(i) : call->getArgOperand(i)->getType();
      bytes += llvm::alignTo(layout.getTypeAllocSize(type).getKnownMinValue(), layout.getPointerSize());
    }
    return static_cast<int64_t>(bytes);
  }

  int64_t ownBytes(const llvm::Function& function) const {
    const auto lookUp = [&](const auto& table, std::string_view name) {
      const auto found = table.find(name);
      return found == table.end() ? 0 : found->second;
    };
    // An outside optimiser names its copies of a function NAME.SOMETHING.
    const llvm::StringRef name = function.getName();
    const int64_t extra = std::max(lookUp(extraStack_, name), lookUp(extraStack_, name.split('.').first));
    return lookUp(frames_, name) + extra + callOverhead(function);
  }

  /// What a call may push that no frame counts: arguments, the return address, and padding that realigns the stack.
  int64_t callOverhead(const llvm::Function& function) const {
    const int64_t word = sizeOf(target_.indexType);
    const int64_t arguments = word * function.arg_size();
    const bool callsPush = target_.architecture == Architecture::X86 || target_.architecture == Architecture::Other;
    if (callsPush) return arguments + 2 * word + target_.alignment();
    const int64_t realignment = target_.architecture == Architecture::Arm && target_.has("neon") ? 16 : 0;
    // Elsewhere the caller's frame holds the arguments, unless they are very many.
    return realignment + (function.arg_size() > 64 ? arguments : 0);
  }

  const FrameSizes& frames_;
  const ExtraStack& extraStack_;
  const Target& target_;
  /// Nothing for a function whose callees are being walked.
  std::unordered_map<const llvm::Function*, std::optional<int64_t>> depths_;
  StackBound bound_;
};

}  // namespace

StackBound stackBoundOf(const llvm::Module& module, const FrameSizes& frames, const ExtraStack& extraStack,
                        const Target& target) {
  return StackWalk(frames, extraStack, target).run(module);
}

}  // namespace ingot
