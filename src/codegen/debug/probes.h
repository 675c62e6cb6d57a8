#pragma once

#include <functional>
#include <map>
#include <string>

#include "codegen/debug/plan.h"
#include "codegen/functions.h"

namespace ingot {

/// What the probes of all a module's entries share: strings, shapes, and the functions that dump tensors.
class ProbeData {
 public:
  /// The functions are made by `baseline`, whose code any variant can call.
  ProbeData(const DebugPlan& plan, Functions& baseline) : plan_(plan), baseline_(baseline) {}

  const DebugPlan& plan() const { return plan_; }
  Val text(LlvmBuilder& code, const std::string& text);
  /// An array of `size_t`.
  Val shape(LlvmBuilder& code, const Shape& shape);
  /// int (const T* begin, const T* end, const char* path, const char* heading)
  llvm::Function* dumper(DType dtype);

 private:
  Val place(LlvmBuilder& code, llvm::Constant* contents);

  const DebugPlan& plan_;
  Functions& baseline_;
  std::map<llvm::Constant*, llvm::GlobalVariable*> globals_;
  std::map<DType, llvm::Function*> dumpers_;
};

/// Surrounds one entry's observed calls. What the callbacks get is put together on the stack, since constant tables of
/// pointers would need a writable section in position-independent code.
class ProbeWriter {
 public:
  ProbeWriter(ProbeData& data, LlvmBuilder& code) : data_(data), code_(code) {}

  /// `addresses` begins with those of the call's inputs and outputs.
  void surround(const Call& call, const Vals& addresses, const std::function<void()>& run);

 private:
  Vals ingotArguments(const ShownLayer& layer, const Vals& addresses);
  Vals glowArguments(const ShownLayer& layer, const Vals& addresses);
  /// The one array of the function that `array` stands for, with room for `perOperand` elements for each operand.
  Val onStack(Val& array, DType dtype, int64_t fixed, int64_t perOperand);
  void dump(const Call& call, const Probe& probe, const Vals& addresses, size_t begin, size_t end);

  ProbeData& data_;
  LlvmBuilder& code_;
  Val words_;
  Val sizes_;
};

}  // namespace ingot
