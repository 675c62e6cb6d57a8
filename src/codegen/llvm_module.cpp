#include "codegen/llvm_module.h"

#include <unordered_map>

#include <llvm/IR/Module.h>
#include <llvm/IR/StructuralHash.h>
#include <llvm/Transforms/Utils/FunctionComparator.h>

#include "codegen/data.h"
#include "codegen/dispatch.h"
#include "codegen/dwarf.h"
#include "target/variants.h"

namespace ingot {
namespace {

void addAttributes(llvm::Function* function, const Target& target) {
  function->setDSOLocal(true);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr(llvm::Attribute::NoInline);
  // With no red zone, a frame's size is all the stack that the function touches.
  function->addFnAttr(llvm::Attribute::NoRedZone);
  function->addFnAttr("frame-pointer", "none");
  function->addFnAttr("no-builtins");
  function->addFnAttr("no-jump-tables", "true");
  function->addFnAttr("no-trapping-math", "true");
  if (target.has(sharedLayoutFeature)) {
    function->addFnAttr("target-cpu", target.spec.cpu);
    function->addFnAttr("target-features", target.spec.features);
  }
  if (target.has("avx512f")) {
    const std::string bits = std::to_string(32 * target.lanes(DType::F32));
    function->addFnAttr("prefer-vector-width", bits);
    function->addFnAttr("min-legal-vector-width", bits);
  }
}

class LlvmModule final : public Module {
 public:
  /// `dwarf` is null without debug information.
  LlvmModule(llvm::Module& module, Dwarf* dwarf, ExtraStack& extraStack)
      : module_(module), dwarf_(dwarf), extraStack_(extraStack) {}

  Function declare(const std::string& name, const Prototype& prototype, const Target& target) override {
    using Role = Prototype::Role;
    llvm::IRBuilder<> types(module_.getContext());
    const auto typeOf = [&](ValType type) -> llvm::Type* {
      if (type.pointer) return types.getPtrTy();
      return types.getIntNTy(8 * sizeOf(type.element));
    };
    std::vector<llvm::Type*> parameters;
    for (const ValType type : prototype.parameters) parameters.push_back(typeOf(type));
    llvm::Type* result = prototype.role == Role::Task ? types.getVoidTy() : typeOf({target.intType});
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(result, parameters, /*isVarArg=*/false),
        prototype.role == Role::Entry ? llvm::Function::ExternalLinkage : llvm::Function::InternalLinkage, name,
        module_);
    addAttributes(function, target);
    if (prototype.role != Role::Kernel) function->addFnAttr(llvm::Attribute::OptimizeForSize);
    for (const unsigned position : prototype.constants) {
      function->addParamAttr(position, llvm::Attribute::NoAlias);
      function->addParamAttr(position, llvm::Attribute::ReadOnly);
    }
    return {function};
  }

  std::unique_ptr<FunctionBuilder> define(Function function, const Target& target) override {
    return std::make_unique<LlvmBuilder>(llvmFunction(function), target, arrays_);
  }

  Function share(FunctionBuilder& kernel, const std::string& name) override {
    const auto& code = static_cast<LlvmBuilder&>(kernel);
    llvm::Function* function = &code.function();
    std::vector<llvm::Function*>& alike = kernelsByHash_[llvm::StructuralHash(*function, /*DetailedHash=*/true)];
    for (llvm::Function* earlier : alike) {
      if (llvm::FunctionComparator(earlier, function, &numbering_).compare() != 0) continue;
      function->eraseFromParent();
      return {earlier};
    }
    alike.push_back(function);
    function->setName(name);
    extraStack_[function->getName().str()] = code.assemblyStackBytes();
    return {function};
  }

  void defineChooser(Function chooser, std::span<const Target> variants) override {
    LlvmBuilder code(llvmFunction(chooser), variants.front(), arrays_);
    writeChooser(code, variants);
  }

  std::unique_ptr<SourceLines> describe(FunctionBuilder& entry, const Export& exported) override {
    return dwarf_ ? std::make_unique<FunctionDwarf>(*dwarf_, static_cast<LlvmBuilder&>(entry), exported) : nullptr;
  }

 private:
  llvm::Module& module_;
  Dwarf* dwarf_;
  ExtraStack& extraStack_;
  ConstantArrays arrays_;
  std::unordered_map<uint64_t, std::vector<llvm::Function*>> kernelsByHash_;
  llvm::GlobalNumberState numbering_;
};

}  // namespace

ExtraStack fillModule(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options,
                      llvm::Module& module) {
  for (const DataSymbol& symbol : options.data) addDataSymbol(module, symbol);

  const auto dwarf = options.debug.source ? std::make_unique<Dwarf>(module, *options.debug.source, target) : nullptr;
  ExtraStack extraStack;
  const std::vector<Target> variants = usefulVariants(entries, target);
  LlvmModule functions(module, dwarf.get(), extraStack);
  lowerEntries(entries, variants, options.name, options.weightsCheck, options.debug, functions);
  if (dwarf) dwarf->finish();

  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) placeInSection(function, options.codeSection);
  }
  return extraStack;
}

}  // namespace ingot
