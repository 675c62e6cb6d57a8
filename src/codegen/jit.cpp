// ORC through its C interface, whose headers cost nothing to compile.
#include "codegen/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include "codegen/machine.h"
#include "support/error.h"

namespace ingot {
namespace {

std::string messageOf(LLVMErrorRef error) {
  const std::unique_ptr<char, void (*)(char*)> message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  return message.get();
}

void check(LLVMErrorRef error, const std::string& cause = {}) {
  if (!error) return;
  const std::string message = messageOf(error);
  systemError("cannot load the generated code: {}", cause.empty() ? message : cause);
}

}  // namespace

LoadedObject::LoadedObject(const ObjectCode& code, const std::map<std::string, void*>& imports) {
  initializeLlvm();
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, nullptr));
  jit_.reset(jit);
  const auto keep = [](void* cause, LLVMErrorRef error) { *static_cast<std::string*>(cause) = messageOf(error); };
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), keep, cause_.get());
  LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
  for (const auto& [name, address] : imports) {
    const LLVMJITSymbolFlags flags{LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
    LLVMOrcCSymbolMapPair symbol{LLVMOrcLLJITMangleAndIntern(jit, name.c_str()),
                                 {reinterpret_cast<uintptr_t>(address), flags}};
    check(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(&symbol, 1)));
  }
  const std::string_view file = code.file.text();
  check(LLVMOrcLLJITAddObjectFile(jit, library,
                                  LLVMCreateMemoryBufferWithMemoryRangeCopy(file.data(), file.size(), "bundle")));
}

void* LoadedObject::addressOf(const std::string& symbol) const {
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit_.get(), &address, symbol.c_str()), *cause_);
  return reinterpret_cast<void*>(address);
}

void LoadedObject::Unload::operator()(LLVMOrcOpaqueLLJIT* jit) const { LLVMConsumeError(LLVMOrcDisposeLLJIT(jit)); }

}  // namespace ingot
