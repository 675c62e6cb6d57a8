// Runs LLVM's passes and its back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/Support/CodeGen.h>

namespace llvm {
class Function;
class LLVMContext;
class MachineModuleInfo;
class Module;
class TargetMachine;
}  // namespace llvm

namespace ingot {

/// In bytes, by the function's name.
using FrameSizes = std::map<std::string, int64_t, std::less<>>;

/// Collects what LLVM says, which would otherwise be printed or end the process.
struct Diagnostics : llvm::DiagnosticHandler {
  /// A new one, which the context owns until the next.
  static Diagnostics& collect(llvm::LLVMContext& context);

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override;

  /// While the back end runs.
  const llvm::MachineModuleInfo* machineCode = nullptr;
  FrameSizes frames;
  std::string error;  ///< The first.
};

/// `pipeline` is as for `opt -passes`.
void runPasses(llvm::Module& module, const char* pipeline, llvm::TargetMachine& machine);
void runPasses(llvm::Function& function, const char* pipeline, llvm::TargetMachine& machine);

struct MachineCode {
  std::vector<std::byte> file;
  FrameSizes frames;
};

/// Changes the module, so that it can be done once.
MachineCode runBackEnd(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type);

std::string textOf(const llvm::Module& module);
std::string bitcodeOf(const llvm::Module& module);

}  // namespace ingot
