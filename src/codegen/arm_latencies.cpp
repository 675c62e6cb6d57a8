#include "codegen/arm_latencies.h"

#include <mutex>

#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>

namespace ingot {
namespace {

void compileEmptyFunction(llvm::TargetMachine& machine) {
  llvm::LLVMContext context;
  llvm::Module module("empty", context);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false);
  auto* function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "empty", module);
  llvm::ReturnInst::Create(context, llvm::BasicBlock::Create(context, "", function));

  llvm::raw_null_ostream nowhere;
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, nowhere, nullptr, llvm::CodeGenFileType::Null);
  passes.run(module);
}

}  // namespace

void settleArmLatencies(const llvm::Target& backEnd, std::string_view cpu) {
  if (cpu != "cortex-m7" && cpu != "cortex-m85") return;
  static std::once_flag once;
  std::call_once(once, [&] {
    const std::unique_ptr<llvm::TargetMachine> machine(
        backEnd.createTargetMachine(llvm::Triple("thumbv8.1m.main-none-eabihf"), "cortex-m85", "", {}, std::nullopt));
    compileEmptyFunction(*machine);
  });
}

}  // namespace ingot
