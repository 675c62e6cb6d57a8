// Carries out a `DebugPlan`.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "lower/debug_plan.h"
#include "lower/functions.h"

namespace ingot {

/// What all the functions of a module share.
struct Debugger {
  const DebugPlan& plan;
  /// Makes the helpers, since any variant can call its code.
  Functions& baseline;
  std::map<std::string, Function> helpers;
};

/// All that debugging adds to one function while it is written.
class FunctionDebugger final : ProbeWriter {
 public:
  FunctionDebugger(Debugger& debugger, FunctionBuilder& code) : debugger_(debugger), code_(code) {}

  Debugger& debugger() const { return debugger_; }

  /// `run` writes the call, and its probes go around that.
  void surround(const Call& call, const Vals& addresses, const std::function<void()>& run);

  // These do nothing more than is asked unless the plan has a source map.
  void describe(const Export& exported);
  bool isDescribed() const { return lines_ != nullptr; }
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
  Val callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) override {
    return code_.callLibc(name, result, std::move(operands), more);
  }

  Debugger& debugger_;
  FunctionBuilder& code_;
  std::unique_ptr<SourceLines> lines_;
  const Step* line_ = nullptr;
  std::map<std::string, Val> arrays_;
};

}  // namespace ingot
