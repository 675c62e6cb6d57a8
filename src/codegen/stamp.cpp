#include "codegen/stamp.h"

#include <fmt/core.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

#include "codegen/back_end.h"
#include "codegen/data.h"

namespace ingot {

std::string addStamp(llvm::Module& module, const std::string& prefix, const std::string& section) {
  std::string name = fmt::format("{}_object_{:016x}", prefix, llvm::xxh3_64bits(bitcodeOf(module)));
  llvm::LLVMContext& context = module.getContext();
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false);
  auto* function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  placeInSection(*function, section);
  llvm::ReturnInst::Create(context, llvm::BasicBlock::Create(context, "", function));
  return name;
}

}  // namespace ingot
