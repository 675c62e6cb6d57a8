#pragma once

#include <map>
#include <string>
#include <vector>

#include "lower/module.h"

namespace ingot {

/// The views whose addresses are the first arguments of a kernel's function.
std::vector<const View*> viewsOf(const Call& call);
/// Whether the first row follows them. Calls that differ only in their rows can then share a function.
bool takesFirstRow(const Call& call);

/// For people: its number, and what the model calls it.
std::string titleOfLayer(const Program& program, int layer);

struct KernelFunction {
  Function function;
  bool canFail = false;
};

/// Makes a module's functions for one target or variant. The names of internal ones begin with `prefix`.
class Functions {
 public:
  Functions(const Target& target, std::string prefix, Module& module)
      : target_(target), prefix_(std::move(prefix)), module_(module) {}

  /// The calls that follow are this one's. Programs share their kernels.
  void enter(const Export& exported) {
    program_ = &exported.program;
    entry_ = exported.entry;
  }

  const Target& target() const { return target_; }
  Module& module() const { return module_; }

  /// These take pointers and give an `int`.
  Function declareEntry(const std::string& symbol, const Signature& signature);
  Function declareInternal(std::string_view suffix, size_t pointers);
  /// void (void* context, int index)
  Function declareTask(int layer);
  std::unique_ptr<FunctionBuilder> define(Function function) { return module_.define(function, target_); }

  /// The function that does the call's work: an earlier one, if that has the same code.
  KernelFunction kernel(const Call& call) { return kernel(call, call.rows.size()); }
  /// For one stint of so many rows.
  KernelFunction kernel(const Call& call, int64_t rows);

 private:
  Function declareKernel(const Call& call);
  KernelArguments argumentsOf(const Call& call, int64_t rows, FunctionBuilder& code) const;
  KernelFunction generateKernel(const Call& call, int64_t rows);

  const Program* program_ = nullptr;
  std::string entry_;
  const Target& target_;
  std::string prefix_;
  Module& module_;
  std::map<std::pair<const Call*, int64_t>, KernelFunction> kernelsByCall_;
};

}  // namespace ingot
