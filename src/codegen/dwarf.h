#pragma once

#include <map>
#include <vector>

#include <llvm/IR/DIBuilder.h>

#include "codegen/llvm_builder.h"
#include "lower/debug_plan.h"

namespace ingot {

/// A module's debug information. Only the entries have any, so a debugger steps over the kernels.
class Dwarf {
 public:
  Dwarf(llvm::Module& module, const SourceMap& source, const Target& target);

  /// Once all functions are written.
  void finish() { builder_.finalize(); }

 private:
  friend class FunctionDwarf;

  llvm::DIType* elementType(DType dtype);
  llvm::DIType* tensorType(const Layout& layout);

  const SourceMap& source_;
  const Target& target_;
  llvm::DIBuilder builder_;
  llvm::DIFile* file_;
};

/// Describes an entry while it is written. Each step is a line, and each tensor a local variable that has a location
/// only while it holds its value.
class FunctionDwarf final : public SourceLines {
 public:
  /// The debugger knows the function by the export's symbol, whatever its own.
  FunctionDwarf(Dwarf& dwarf, LlvmBuilder& code, const Export& exported);

  void begin(const Step& step) override;
  void resume(const Step& step) override { goTo(dwarf_.source_.steps.at(&step).line); }
  void end(const Step& step) override;
  void finish() override;

 private:
  void goTo(int line);
  void describeParameters();
  void show(size_t variable);
  void setValue(llvm::DILocalVariable* variable, llvm::Value* value, llvm::ArrayRef<uint64_t> operations = {});

  Dwarf& dwarf_;
  llvm::IRBuilder<>& ir_;
  llvm::Function& function_;
  const Regions& regions_;
  const FunctionSource& source_;
  llvm::DISubprogram* scope_ = nullptr;
  std::vector<llvm::DILocalVariable*> variables_;
};

}  // namespace ingot
