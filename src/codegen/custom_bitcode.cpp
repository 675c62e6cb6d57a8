#include "codegen/custom_bitcode.h"

#include <algorithm>

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/back_end.h"
#include "codegen/llvm_builder.h"
#include "codegen/machine.h"
#include "codegen/specialize.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

std::string describeType(const llvm::Type& type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

void checkTarget(const llvm::Module& part, const llvm::TargetMachine& machine) {
  const llvm::Triple& ours = machine.getTargetTriple();
  const llvm::Triple& theirs = part.getTargetTriple();
  if (!haveSameInstructions(theirs.getArch(), ours.getArch()) || theirs.getObjectFormat() != ours.getObjectFormat() ||
      passesFloatsInRegisters(theirs) != passesFloatsInRegisters(ours)) {
    invalid("it is compiled for '{0}', but the bundle is for {1}; give clang --target={1}", theirs.str(), ours.str());
  }
  const std::string& abi = machine.Options.MCOptions.ABIName;
  const auto* named = llvm::dyn_cast_or_null<llvm::MDString>(part.getModuleFlag("target-abi"));
  if (named && !abi.empty() && named->getString() != abi) {
    invalid("it has the ABI {0}, but the bundle has {1}; give clang -mabi={1}", named->getString().str(), abi);
  }
}

/// Drops what tells how and where the part was compiled, so that the bundle's own settings hold.
void adopt(llvm::Module& part, const llvm::Module& bundle) {
  for (const char* list : {"llvm.global_ctors", "llvm.global_dtors"}) {
    if (part.getNamedValue(list)) unsupported("it has constructors or destructors, which a bundle cannot run");
  }
  llvm::StripDebugInfo(part);
  while (!part.named_metadata_empty()) part.eraseNamedMetadata(&*part.named_metadata_begin());
  part.setTargetTriple(bundle.getTargetTriple());
  part.setDataLayout(bundle.getDataLayout());
  for (llvm::Function& function : part) {
    if (!function.isIntrinsic()) function.addFnAttr(bitcodeAttribute);
  }
  for (llvm::GlobalVariable& variable : part.globals()) variable.addAttribute(bitcodeAttribute);
}

void linkInto(llvm::Module& module, std::unique_ptr<llvm::Module> part, unsigned flags) {
  const Diagnostics& said = Diagnostics::collect(module.getContext());
  if (llvm::Linker::linkModules(module, std::move(part), flags)) invalid("it cannot be linked: {}", said.error);
}

std::unique_ptr<llvm::Module> readLibrary(std::span<const std::filesystem::path> files, const llvm::Module& bundle,
                                          const llvm::TargetMachine& machine) {
  std::unique_ptr<llvm::Module> library;
  for (const std::filesystem::path& file : files) {
    std::unique_ptr<llvm::Module> part = readModule(file, bundle.getContext());
    withContext(file.string(), [&] {
      checkTarget(*part, machine);
      adopt(*part, bundle);
      if (library) return linkInto(*library, std::move(part), llvm::Linker::None);
      library = std::move(part);
    });
  }
  return library;
}

void checkDefinition(const llvm::Function& wanted, const llvm::Module& library) {
  const std::string name = wanted.getName().str();
  const llvm::Function* found = library.getFunction(name);
  if (!found || found->isDeclarationForLinker() || found->hasLocalLinkage()) {
    invalid("the custom operators' bitcode does not define '{}' as an external function with C linkage", name);
  }
  if (found->getFunctionType() != wanted.getFunctionType()) {
    invalid("'{}' in the bitcode has the type {}, but must have {}, as the bundle's header would declare it", name,
            describeType(*found->getFunctionType()), describeType(*wanted.getFunctionType()));
  }
}

/// Hides all but `wanted`, which the linker must find.
void internalize(llvm::Module& library, const std::set<std::string>& wanted) {
  for (llvm::GlobalValue& global : library.global_values()) {
    if (global.getName().starts_with("llvm.")) continue;
    if (auto* object = llvm::dyn_cast<llvm::GlobalObject>(&global)) object->setComdat(nullptr);
    global.setDLLStorageClass(llvm::GlobalValue::DefaultStorageClass);
    if (global.isDeclaration()) {
      global.setDSOLocal(global.isImplicitDSOLocal());
    } else if (!global.hasLocalLinkage() && !wanted.contains(global.getName().str())) {
      global.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
}

void refuseVariables(llvm::Module& module) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.hasAttribute(bitcodeAttribute) || !variable.hasLocalLinkage() || variable.isConstant()) continue;
    unsupported(
        "the custom operators' bitcode defines the variable '{}', but a bundle has no data of its own; make it const, "
        "or define it in the application and declare it extern",
        variable.getName().str());
  }
}

}  // namespace

std::unique_ptr<llvm::Module> readModule(const std::filesystem::path& file, llvm::LLVMContext& context) {
  const SharedBytes bytes = mapFile(file);
  // The parser of text needs a zero after it.
  const auto buffer = llvm::MemoryBuffer::getMemBufferCopy(bytes.text());
  Diagnostics::collect(context);
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseIR(*buffer, problem, context);
  if (!module)
    invalid("{} is not bitcode or IR that LLVM {} can read: {}", file.string(), LLVM_VERSION_MAJOR,
            problem.getMessage().str());
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*module, &stream)) invalid("{} is malformed: {}", file.string(), faults);
  return module;
}

void linkCustomBitcode(std::span<const std::filesystem::path> files, const std::set<std::string>& wanted,
                       llvm::Module& module, llvm::TargetMachine& machine) {
  if (files.empty()) return;
  std::unique_ptr<llvm::Module> library = readLibrary(files, module, machine);
  for (const std::string& name : wanted) checkDefinition(*module.getFunction(name), *library);
  if (wanted.empty()) return;
  internalize(*library, wanted);
  withContext("the custom operators' bitcode",
              [&] { linkInto(module, std::move(library), llvm::Linker::LinkOnlyNeeded); });

  std::vector<llvm::Function*> functions;
  for (const std::string& name : wanted) {
    functions.push_back(module.getFunction(name));
    functions.back()->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  specializeCalls(functions, machine);
  refuseVariables(module);
}

void separateCustomImports(const llvm::Module& module, const std::set<std::string>& customFunctions, ObjectCode& code) {
  const auto isForeign = [](const llvm::Function& function) { return function.hasFnAttribute(bitcodeAttribute); };
  const bool hasBitcode = std::ranges::any_of(module, isForeign);
  for (std::vector<std::string>* imports : {&code.helpers, &code.libmFunctions}) {
    std::erase_if(*imports, [&](const std::string& name) {
      const llvm::Function* function = module.getFunction(name);
      // The back end adds imports of its own, such as memcpy for a copied structure.
      const bool isBitcodes = function ? isForeign(*function)
                                       : hasBitcode && (module.getNamedValue(name) || imports == &code.libmFunctions);
      if (isBitcodes) code.bitcodeImports.push_back(name);
      if (customFunctions.contains(name)) code.customFunctions.push_back(name);
      return isBitcodes || (function && function->hasFnAttribute(applicationAttribute));
    });
  }
  std::ranges::sort(code.customFunctions);
  std::ranges::sort(code.bitcodeImports);
}

}  // namespace ingot
