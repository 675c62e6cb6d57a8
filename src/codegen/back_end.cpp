#include "codegen/back_end.h"

#include <algorithm>
#include <span>

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/TargetFrameLowering.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

#include "support/error.h"

namespace ingot {
namespace {

// Through LLVM's C interface, whose header costs nothing to compile.
template <typename Run, typename Unit>
void runThroughC(Run run, Unit unit, const char* pipeline, llvm::TargetMachine& machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = run(unit, pipeline, reinterpret_cast<LLVMTargetMachineRef>(&machine), options);
  LLVMDisposePassBuilderOptions(options);
  if (error) internalError(llvm::toString(llvm::unwrap(error)));
}

/// That pass hides from instruction selection that a 64-bit literal has only 32 bits, if it is used twice. On Thumb-2,
/// one SMMLAR then becomes five instructions. Constants still leave loops later, as machine instructions.
class WithoutConstantHoisting final : public llvm::OptPassGate {
 public:
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef) const override { return pass != "consthoist"; }
  bool isEnabled() const override { return true; }
};

/// RISC-V's vectors are spilled whole, so their slots grow with the processor's, here up to 1,024 bits.
int64_t scalableBytes(const llvm::MachineFrameInfo& frame) {
  constexpr int64_t largestScale = 16;
  int64_t units = 0;
  for (int slot = 0; slot < frame.getObjectIndexEnd(); ++slot) {
    if (!frame.isDeadObjectIndex(slot) && frame.getStackID(slot) == llvm::TargetStackID::ScalableVector)
      units +=
          std::max<int64_t>(frame.getObjectSize(slot), 8) + static_cast<int64_t>(frame.getObjectAlign(slot).value());
  }
  return units * largestScale;
}

}  // namespace

Diagnostics& Diagnostics::collect(llvm::LLVMContext& context) {
  auto handler = std::make_unique<Diagnostics>();
  Diagnostics* installed = handler.get();
  context.setDiagnosticHandler(std::move(handler));
  return *installed;
}

bool Diagnostics::handleDiagnostics(const llvm::DiagnosticInfo& info) {
  if (const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&info)) {
    const llvm::Function& function = frame->getFunction();
    frames[function.getName().str()] =
        static_cast<int64_t>(frame->getStackSize()) +
        (machineCode ? scalableBytes(machineCode->getMachineFunction(function)->getFrameInfo()) : 0);
  } else if (info.getSeverity() == llvm::DS_Error && error.empty()) {
    llvm::raw_string_ostream stream(error);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
  }
  return true;
}

void runPasses(llvm::Module& module, const char* pipeline, llvm::TargetMachine& machine) {
  runThroughC(LLVMRunPasses, llvm::wrap(&module), pipeline, machine);
}

void runPasses(llvm::Function& function, const char* pipeline, llvm::TargetMachine& machine) {
  runThroughC(LLVMRunPassesOnFunction, llvm::wrap(&function), pipeline, machine);
}

MachineCode runBackEnd(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type) {
  Diagnostics& said = Diagnostics::collect(module.getContext());
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) function.addFnAttr("warn-stack-size", "0");
  }

  static WithoutConstantHoisting gate;
  if (module.getTargetTriple().isThumb() && machine.getMCSubtargetInfo()->checkFeatures("+thumb2"))
    module.getContext().setOptPassGate(gate);

  const std::string& triple = module.getTargetTriple().str();
  llvm::SmallVector<char, 0> file;
  llvm::raw_svector_ostream stream(file);
  llvm::legacy::PassManager passes;
  // The pass manager takes it over.
  auto* machineCode = new llvm::MachineModuleInfoWrapperPass(&machine);
  said.machineCode = &machineCode->getMMI();
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type, /*DisableVerify=*/true, machineCode)) {
    unsupported("LLVM cannot write such a file for {}", triple);
  }
  passes.run(module);
  said.machineCode = nullptr;
  if (!said.error.empty()) unsupported("LLVM cannot generate code for {}: {}", triple, said.error);
  const auto bytes = std::as_bytes(std::span(file));
  return {{bytes.begin(), bytes.end()}, said.frames};
}

std::string textOf(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

std::string bitcodeOf(const llvm::Module& module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(module, stream);
  return bytes;
}

}  // namespace ingot
