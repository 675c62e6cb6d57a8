// Carries out a `DebugPlan`.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "codegen/functions.h"

namespace ingot {

class Dwarf;
class FunctionDwarf;

/// What all the functions of a module share.
class Debugger {
 public:
  /// Helpers are made by `baseline`, whose code any variant can call.
  Debugger(const DebugPlan& plan, Functions& baseline);
  ~Debugger();

  /// Once all entries are written.
  void finish() const;

 private:
  friend class FunctionDebugger;

  const DebugPlan& plan_;
  Functions& baseline_;
  /// Null without debug information.
  std::unique_ptr<Dwarf> dwarf_;
  std::map<llvm::Constant*, llvm::GlobalVariable*> globals_;
  std::map<std::string, llvm::Function*> helpers_;
};

/// All that debugging adds to one function while it is written.
class FunctionDebugger final : ProbeWriter {
 public:
  FunctionDebugger(Debugger& debugger, LlvmBuilder& code);
  ~FunctionDebugger() override;

  Debugger& debugger() const { return debugger_; }

  /// `run` writes the call, and its probes go around that.
  void surround(const Call& call, const Vals& addresses, const std::function<void()>& run);

  // These do nothing more than is asked unless the plan has a source map.
  void describe(const Export& exported);
  bool isDescribed() const { return dwarf_ != nullptr; }
  /// `write` writes the steps, which count as the line of the first.
  void writeLine(std::span<const Step> steps, const std::function<void()>& write);
  /// What is written next belongs to that line again, after those nested in it.
  void resumeLine();
  /// Before the return.
  void finish();

 private:
  CodeBuilder& code() override { return code_; }
  Val text(std::string_view text) override;
  Val shape(const Shape& shape) override;
  Val stackArray(const std::string& name, DType dtype, int64_t fixed, int64_t perOperand) override;
  Helper helper(const std::string& name, size_t parameters,
                const std::function<void(ProbeWriter&, const Vals&)>& body) override;
  Val callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) override;
  Val place(llvm::Constant* contents);

  Debugger& debugger_;
  LlvmBuilder& code_;
  std::unique_ptr<FunctionDwarf> dwarf_;
  const Step* line_ = nullptr;
  std::map<std::string, Val> arrays_;
};

}  // namespace ingot
