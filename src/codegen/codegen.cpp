#include "codegen/codegen.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "codegen/back_end.h"
#include "codegen/c/source.h"
#include "codegen/custom_bitcode.h"
#include "codegen/forms.h"
#include "codegen/llvm_module.h"
#include "codegen/machine.h"
#include "codegen/machine_marks.h"
#include "codegen/object_file.h"
#include "codegen/outside_tools.h"
#include "codegen/stack_bound.h"
#include "codegen/stamp.h"
#include "kernels/hooks.h"
#include "lower/functions.h"
#include "schedule/calls.h"
#include "support/error.h"
#include "target/variants.h"

namespace ingot {
namespace {

/// Kernels arrive unrolled and vectorised, so they need only tidying. Nothing here turns a loop into a library call.
constexpr const char* pipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,adce,simplifycfg)";

/// The stack allowed for code that is linked in later.
constexpr int64_t helperStackWords = 48;
constexpr int64_t libmStackBytes = 1024;

void checkAddressSpace(const Regions& regions, const Target& target) {
  const int64_t limit = Scalar::highest(target.indexType).integer();
  int64_t largest = 0;
  int64_t halves = 0;
  std::vector<std::string> sizes;
  for (const AddressSpace& space : regions.spaces) {
    largest = std::max(largest, space.bytes);
    halves += space.bytes / 2;
    sizes.push_back(fmt::format("{} bytes ({})", space.bytes, space.name));
  }
  if (largest <= limit && halves <= limit) return;
  unsupported(
      "the model is too large for the {}-bit address space of {}: its regions take {}, where one may take {} and all "
      "together twice that",
      8 * sizeOf(target.indexType), target.spec.name, fmt::format("{}", fmt::join(sizes, ", ")), limit);
}

/// A ring takes little memory, but all its tensor's rows have numbers.
void checkRowNumbers(const Call& call, const Target& target) {
  for (const View* view : viewsOf(call)) {
    const Layout& layout = view->layout;
    const int64_t rows = layout.ring ? layout.type.shape[layout.ring->axis] : 0;
    if (rows > Scalar::highest(target.indexType).integer())
      unsupported("the model has a tensor of {} rows, which the target's {} cannot count", rows,
                  nameOf(target.indexType));
  }
}

void checkSizes(std::span<const EntryPoint> entries, const Target& target) {
  for (const EntryPoint& entry : entries) {
    checkAddressSpace(entry.program.regions, target);
    forEachCall(entry.program.inference, [&](const Call& call) { checkRowNumbers(call, target); });
  }
}

/// The least processor that the code runs on.
TargetSpec machineSpecOf(const TargetSpec& spec) {
  TargetSpec least = leastOf(spec);
  least.positionIndependent = spec.positionIndependent;
  least.codeModel = spec.codeModel;
  return least;
}

std::set<std::string> customFunctionsOf(std::span<const EntryPoint> entries) {
  std::set<std::string> names;
  for (const EntryPoint& entry : entries) {
    forEachCall(entry.program.inference, [&](const Call& call) {
      if (const std::string& name = call.kernel->facts().importedFunction; !name.empty()) names.insert(name);
    });
  }
  return names;
}

SharedBytes bytesOfText(std::string_view text) {
  const auto bytes = asBytes(text);
  return SharedBytes({bytes.begin(), bytes.end()});
}

/// Programs as an optimised LLVM module.
class Compilation {
 public:
  Compilation(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options)
      : target_(target),
        options_(options),
        customFunctions_(customFunctionsOf(entries)),
        machine_(createMachine(machineSpecOf(target.spec))),
        module_(std::make_unique<llvm::Module>(options.name, context_)) {
    checkObjectOptions(options.object, target, machine_->getTargetTriple());
    module_->setTargetTriple(machine_->getTargetTriple());
    module_->setDataLayout(machine_->createDataLayout());
    extraStack_ = fillModule(entries, target, options, *module_);
    verify();
    runPasses(*module_, pipeline, *machine_);
    linkCustomBitcode(options.object.customBitcode, customFunctions_, *module_, *machine_);
    if (options.stamped) stamp_ = addStamp(*module_, options.name, options.codeSection);
    for (llvm::GlobalValue& global : module_->global_values()) {
      if (options.object.hideSymbols && !global.isDeclaration() && global.hasExternalLinkage())
        global.setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
    recordMachine(*module_, *machine_);
    if (!options.object.optimizer.program.empty()) module_ = optimizeOutside(options.object.optimizer, *module_);
  }

  std::string llvmIr() const { return textOf(*module_); }

  std::string assembly() {
    const std::vector<std::byte> file = generate(*llvm::CloneModule(*module_), llvm::CodeGenFileType::AssemblyFile);
    return finishAssembly(std::string(asText(file)), module_->getTargetTriple());
  }

  /// The object is always generated, as it tells what the code imports.
  ObjectCode finish() && {
    std::vector<CodeFile> files;
    if (wants(Emit::LlvmIr)) files.push_back({options_.name + ".ll", bytesOfText(llvmIr())});
    if (wants(Emit::Bitcode)) files.push_back({options_.name + ".bc", bytesOfText(bitcodeOf(*module_))});
    if (wants(Emit::Assembly)) files.push_back({options_.name + ".s", bytesOfText(assembly())});

    ObjectCode code = finishObject(generate(*module_, llvm::CodeGenFileType::ObjectFile), *module_);
    separateCustomImports(*module_, customFunctions_, code);
    addStackBound(code);
    code.stamp = stamp_;
    std::ranges::move(packageObject(code, *module_, options_), std::back_inserter(files));
    code.files = std::move(files);
    return code;
  }

 private:
  bool wants(Emit form) const { return emits(options_.object, form); }

  void verify() const {
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(*module_, &stream)) internalError("the generated code is malformed: " + problems);
  }

  std::vector<std::byte> generate(llvm::Module& module, llvm::CodeGenFileType type) {
    const OutsideTool& compiler = options_.object.compiler;
    if (!compiler.program.empty()) return compileOutside(compiler, module, *machine_, type);
    MachineCode code = runBackEnd(module, *machine_, type);
    StackBound bound = stackBoundOf(module, code.frames, extraStack_, target_);
    stack_.bytes = std::max(stack_.bytes, bound.bytes);
    stack_.gaps.merge(bound.gaps);
    return std::move(code.file);
  }

  void addStackBound(ObjectCode& code) const {
    code.stackIsKnown = generatesMachineCode(options_.object);
    if (!code.stackIsKnown) return;
    code.stackBytes = stack_.bytes;
    if (!code.helpers.empty()) code.stackBytes += helperStackWords * sizeOf(target_.indexType);
    if (!code.libmFunctions.empty()) code.stackBytes += libmStackBytes;
    code.stackGaps = code.customFunctions;
    std::ranges::copy_if(code.bitcodeImports, std::back_inserter(code.stackGaps),
                         [&](const std::string& name) { return !module_->getNamedGlobal(name); });
    code.stackGaps.insert(code.stackGaps.end(), stack_.gaps.begin(), stack_.gaps.end());
  }

  const Target& target_;
  const CodegenOptions& options_;
  std::set<std::string> customFunctions_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  ExtraStack extraStack_;
  StackBound stack_;
  std::string stamp_;
};

ObjectCode asC(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options) {
  ObjectCode code = generateC(entries, target, options);
  std::ranges::copy(customFunctionsOf(entries), std::back_inserter(code.customFunctions));
  return code;
}

}  // namespace

ObjectCode generateObject(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options) {
  checkSizes(entries, target);
  ObjectCode code =
      emits(options.object, Emit::C) ? asC(entries, target, options) : Compilation(entries, target, options).finish();
  if (options.weightsCheck) code.weightsId = options.weightsCheck->id;
  for (const EntryPoint& entry : entries) {
    for (const Hook hook : hooksOf(entry.program)) code.hooks.push_back(hookSymbol(entry.name, hook));
  }
  std::ranges::copy(code.hooks, std::back_inserter(code.stackGaps));
  return code;
}

std::string generateText(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options,
                         Emit form) {
  checkSizes(entries, target);
  Compilation compilation(entries, target, options);
  return form == Emit::LlvmIr ? compilation.llvmIr() : compilation.assembly();
}

}  // namespace ingot
