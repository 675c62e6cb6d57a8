#include "codegen/machine_marks.h"

#include <algorithm>
#include <array>

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace ingot {
namespace {

/// A linker drops a program's marks for control-flow protection unless each object has them. The instructions that
/// they ask for do nothing on an older processor.
void protectControlFlow(llvm::Module& module, const llvm::Triple& triple) {
  if (!triple.isOSBinFormatELF() || triple.isOSUnknown()) return;
  const auto mark = [&](const char* flag) { module.addModuleFlag(llvm::Module::Min, flag, 1); };
  if (triple.isX86()) std::ranges::for_each(std::array{"cf-protection-branch", "cf-protection-return"}, mark);
  if (!triple.isAArch64()) return;
  std::ranges::for_each(std::array{"branch-target-enforcement", "sign-return-address", "guarded-control-stack"}, mark);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("branch-target-enforcement");
    function.addFnAttr("guarded-control-stack");
    function.addFnAttr("sign-return-address", "non-leaf");
  }
}

}  // namespace

void recordMachine(llvm::Module& module, const llvm::TargetMachine& machine) {
  const llvm::Triple& triple = machine.getTargetTriple();
  protectControlFlow(module, triple);
  if (machine.isPositionIndependent()) module.setPICLevel(llvm::PICLevel::BigPIC);
  if (machine.getCodeModel() != llvm::CodeModel::Small) module.setCodeModel(machine.getCodeModel());
  if (const std::string& abi = machine.Options.MCOptions.ABIName; !abi.empty()) {
    module.addModuleFlag(llvm::Module::Error, "target-abi", llvm::MDString::get(module.getContext(), abi));
  }
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    // 64-bit Windows cannot walk a stack without these tables.
    if (triple.isOSWindows() && triple.isArch64Bit()) function.setUWTableKind(llvm::UWTableKind::Default);
    if (function.hasFnAttribute("target-cpu")) continue;
    if (!machine.getTargetCPU().empty()) function.addFnAttr("target-cpu", machine.getTargetCPU());
    if (!function.hasFnAttribute("target-features") && !machine.getTargetFeatureString().empty()) {
      function.addFnAttr("target-features", machine.getTargetFeatureString());
    }
  }
}

}  // namespace ingot
