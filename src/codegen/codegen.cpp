#include "codegen/codegen.h"

#include <algorithm>
#include <array>
#include <set>

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/lower.h"
#include "codegen/machine.h"
#include "codegen/object_file.h"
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

void checkAddressSpace(const RegionSizes& sizes, const Target& target) {
  const int64_t limit = Scalar::highest(target.indexType).integer();
  const int64_t largest = std::max({sizes.constants, sizes.mutables, sizes.activations});
  if (largest <= limit && sizes.constants / 2 + sizes.mutables / 2 + sizes.activations / 2 <= limit) return;
  unsupported(
      "the model is too large for the {}-bit address space of {}: its regions take {}, {} and {} bytes (constants, "
      "mutable, activations), where one may take {} and all together twice that",
      8 * sizeOf(target.indexType), target.spec.name, sizes.constants, sizes.mutables, sizes.activations, limit);
}

/// Collects what the back end says: its errors, and the size of each function's frame.
struct BackEndReport : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    if (const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&info)) {
      frames[frame->getFunction().getName().str()] = frame->getStackSize();
    } else if (info.getSeverity() == llvm::DS_Error && error.empty()) {
      llvm::raw_string_ostream stream(error);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

  std::map<std::string, int64_t, std::less<>> frames;
  std::string error;
};

/// Programs as an optimised LLVM module.
class Compilation {
 public:
  Compilation(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options)
      : target_(target), machine_(createMachine(leastOf(target.spec))), module_(options.name, context_) {
    checkAddressSpace(entries.front().program.sizes, target);
    module_.setTargetTriple(machine_->getTargetTriple());
    module_.setDataLayout(machine_->createDataLayout());
    if (target.spec.positionIndependent) module_.setPICLevel(llvm::PICLevel::BigPIC);
    extraStack_ = lowerProgram(entries, target, options, module_);
    verify();
    optimize();
  }

  const llvm::Triple& triple() const { return module_.getTargetTriple(); }

  std::string text() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module_.print(stream, nullptr);
    return text;
  }

  /// Runs the back end, which can be done once.
  llvm::SmallVector<char, 0> emit(llvm::CodeGenFileType type) {
    auto handler = std::make_unique<BackEndReport>();
    report_ = handler.get();
    context_.setDiagnosticHandler(std::move(handler));
    for (llvm::Function& function : module_) {
      if (!function.isDeclaration()) function.addFnAttr("warn-stack-size", "0");
    }

    llvm::SmallVector<char, 0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    llvm::legacy::PassManager passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) {
      unsupported("LLVM cannot write such a file for {}", target_.spec.name);
    }
    passes.run(module_);
    if (!report_->error.empty()) unsupported("LLVM cannot generate code for {}: {}", target_.spec.name, report_->error);
    return bytes;
  }

  /// After `emit`.
  int64_t ownStackBytes() const {
    int64_t deepest = 0;
    for (const llvm::Function& function : module_) {
      if (!function.hasLocalLinkage()) deepest = std::max(deepest, stackBytesFrom(function));
    }
    return deepest;
  }

 private:
  void verify() const {
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module_, &stream)) internalError("the generated code is malformed: " + problems);
  }

  // Through LLVM's C interface, whose header costs nothing to compile.
  void optimize() {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    auto* machine = reinterpret_cast<LLVMTargetMachineRef>(machine_.get());
    LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module_), pipeline, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (error) internalError(llvm::toString(llvm::unwrap(error)));
  }

  /// With the functions that it calls, or hands to `parallel_for`. None is recursive.
  int64_t stackBytesFrom(const llvm::Function& function) const {
    if (function.isDeclaration()) return 0;
    std::set<const llvm::Function*> callees;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      for (const llvm::Value* operand : instruction.operand_values()) {
        if (const auto* callee = llvm::dyn_cast<llvm::Function>(operand)) callees.insert(callee);
      }
    }
    int64_t deepest = 0;
    for (const llvm::Function* callee : callees) deepest = std::max(deepest, stackBytesFrom(*callee));
    return stackBytesOf(function) + deepest;
  }

  int64_t stackBytesOf(const llvm::Function& function) const {
    const auto lookUp = [&](const auto& table) {
      const auto found = table.find(std::string_view(function.getName()));
      return found == table.end() ? 0 : found->second;
    };
    return lookUp(report_->frames) + lookUp(extraStack_) + callOverhead(function);
  }

  /// What a call may push that no frame counts: arguments, the return address, and padding that realigns the stack.
  int64_t callOverhead(const llvm::Function& function) const {
    const int64_t word = sizeOf(target_.indexType);
    const int64_t arguments = word * function.arg_size();
    const bool callsPush = target_.architecture == Architecture::X86 || target_.architecture == Architecture::Other;
    if (callsPush) return arguments + 2 * word + target_.alignment();
    const int64_t realignment = target_.architecture == Architecture::Arm && target_.has("neon") ? 16 : 0;
    // Elsewhere the caller's frame holds the arguments, unless they are very many.
    return realignment + (function.arg_size() > 64 ? arguments : 0);
  }

  const Target& target_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  llvm::LLVMContext context_;
  llvm::Module module_;
  ExtraStack extraStack_;
  const BackEndReport* report_ = nullptr;
};

}  // namespace

ObjectCode generateObject(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options) {
  Compilation compilation(entries, target, options);
  const auto file = compilation.emit(llvm::CodeGenFileType::ObjectFile);
  const auto bytes = std::as_bytes(std::span(file));
  ObjectCode code = finishObject({bytes.begin(), bytes.end()}, compilation.triple());
  code.stackBytes = compilation.ownStackBytes();
  if (!code.helpers.empty()) code.stackBytes += helperStackWords * sizeOf(target.indexType);
  if (!code.libmFunctions.empty()) code.stackBytes += libmStackBytes;
  return code;
}

ObjectCode generateObject(const Program& program, const Target& target, const CodegenOptions& options) {
  return generateObject(std::array{EntryPoint{options.name, program}}, target, options);
}

std::string generateLlvmIr(const Program& program, const Target& target, const CodegenOptions& options) {
  return Compilation(std::array{EntryPoint{options.name, program}}, target, options).text();
}

std::string generateAssembly(const Program& program, const Target& target, const CodegenOptions& options) {
  const auto text = Compilation(std::array{EntryPoint{options.name, program}}, target, options)
                        .emit(llvm::CodeGenFileType::AssemblyFile);
  return {text.begin(), text.end()};
}

}  // namespace ingot
