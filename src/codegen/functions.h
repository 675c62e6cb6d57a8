#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <llvm/Transforms/Utils/FunctionComparator.h>

#include "codegen/llvm_builder.h"
#include "codegen/lower.h"

namespace ingot {

inline ValType pointerTo(DType dtype) { return {dtype, 1, /*pointer=*/true}; }

/// The views whose addresses are the first arguments of a kernel's function.
std::vector<const View*> viewsOf(const Call& call);
/// Whether the first row follows them. Calls that differ only in their rows can then share a function.
bool takesFirstRow(const Call& call);

struct KernelFunction {
  llvm::Function* function = nullptr;
  bool canFail = false;
};

/// Makes a module's functions for one target or variant. The names of internal ones begin with `prefix`.
class Functions {
 public:
  Functions(const Target& target, std::string prefix, llvm::Module& module, ExtraStack& extraStack)
      : target_(target), prefix_(std::move(prefix)), module_(module), extraStack_(extraStack) {}

  /// The calls that follow are this program's. Programs share their kernels.
  void enter(const Program& program) { program_ = &program; }

  const Target& target() const { return target_; }
  llvm::Module& module() const { return module_; }

  /// These take pointers and give an `int`.
  llvm::Function* declareEntry(const std::string& symbol, size_t pointers);
  llvm::Function* declareInternal(std::string_view suffix, size_t pointers);
  /// void (void* context, int index)
  llvm::Function* declareTask(int layer);

  /// The caller's `parallel_for`, at an address.
  llvm::FunctionCallee parallelFor(llvm::Value* address) const;

  /// The function that does the call's work: an earlier one, if that has the same code.
  KernelFunction kernel(const Call& call);

 private:
  llvm::Type* integer(DType dtype) const;
  llvm::PointerType* pointer() const;
  llvm::FunctionType* statusOf(size_t pointers, bool withRow = false) const;
  llvm::Function* declare(const std::string& name, llvm::FunctionType* type);
  llvm::Function* declareKernel(const Call& call);
  KernelArguments argumentsOf(const Call& call, LlvmBuilder& code) const;
  KernelFunction generateKernel(const Call& call);

  const Program* program_ = nullptr;
  const Target& target_;
  std::string prefix_;
  llvm::Module& module_;
  ExtraStack& extraStack_;
  std::unordered_map<const Call*, KernelFunction> kernelsByCall_;
  std::unordered_map<uint64_t, std::vector<llvm::Function*>> kernelsByHash_;
  llvm::GlobalNumberState numbering_;
};

}  // namespace ingot
