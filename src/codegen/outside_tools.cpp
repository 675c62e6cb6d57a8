#include "codegen/outside_tools.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/back_end.h"
#include "codegen/custom_bitcode.h"
#include "codegen/machine.h"
#include "codegen/object_file.h"
#include "support/error.h"
#include "support/tool.h"

namespace ingot {
namespace {

/// Gives the path of what the tool wrote.
std::filesystem::path runOnModule(const std::string& program, const Words& arguments, const llvm::Module& module,
                                  const TemporaryFolder& folder, const char* output) {
  const std::string input = folder.write("in.bc", bitcodeOf(module));
  const std::filesystem::path result = folder.path() / output;
  runTool({.program = program, .arguments = arguments + Words{input, "-o", result.string()}});
  return result;
}

Words llcArguments(const llvm::TargetMachine& machine) {
  Words words{"-function-sections",
              machine.isPositionIndependent() ? "-relocation-model=pic" : "-relocation-model=static"};
  if (!machine.getTargetCPU().empty()) words.push_back("-mcpu=" + machine.getTargetCPU().str());
  if (!machine.getTargetFeatureString().empty()) words.push_back("-mattr=" + machine.getTargetFeatureString().str());
  if (machine.Options.ExceptionModel == llvm::ExceptionHandling::DwarfCFI) {
    words = words + Words{"-exception-model=dwarf", "-meabi=gnu"};
  }
  const std::string& abi = machine.Options.MCOptions.ABIName;
  return abi.empty() ? words : words + Words{"-target-abi=" + abi};
}

/// The driver derives Thumb mode and the float unit from these.
Words clangArgumentsForArm(const llvm::TargetMachine& machine) {
  const char* abi = machine.getTargetFeatureString().contains("+soft-float") ? "soft" : "softfp";
  const llvm::FloatABI::ABIType chosen = machine.Options.FloatABIType;
  const bool isHard = chosen == llvm::FloatABI::Hard ||
                      (chosen == llvm::FloatABI::Default && passesFloatsInRegisters(machine.getTargetTriple()));
  const Words words{fmt::format("-mfloat-abi={}", isHard ? "hard" : abi)};
  return machine.getTargetCPU().empty() ? words : words + Words{"-mcpu=" + machine.getTargetCPU().str()};
}

Words clangArguments(const llvm::TargetMachine& machine) {
  const llvm::Triple& triple = machine.getTargetTriple();
  Words words{"--target=" + triple.str(), "-O2", "-ffunction-sections", "-fno-addrsig", "-Wno-override-module"};
  if (triple.isOSBinFormatELF()) words.emplace_back(machine.isPositionIndependent() ? "-fPIC" : "-fno-pic");
  if (triple.isARM() || triple.isThumb()) words = words + clangArgumentsForArm(machine);
  // The driver spells these in another way for each architecture.
  const auto addInner = [&](const char* flag, llvm::StringRef value) {
    if (!value.empty()) words = words + Words{"-Xclang", flag, "-Xclang", value.str()};
  };
  addInner("-target-cpu", machine.getTargetCPU());
  for (const llvm::StringRef feature : llvm::split(machine.getTargetFeatureString(), ',')) {
    addInner("-target-feature", feature);
  }
  addInner("-target-abi", machine.Options.MCOptions.ABIName);
  if (machine.Options.ExceptionModel == llvm::ExceptionHandling::DwarfCFI) {
    words = words + Words{"-fdwarf-exceptions", "-meabi", "gnu"};
  }
  return words;
}

Words compilerArguments(const OutsideTool& tool, const llvm::TargetMachine& machine, bool wantsObject) {
  if (isProgramLike(tool.program, "llc")) {
    return llcArguments(machine) + tool.arguments + Words{wantsObject ? "-filetype=obj" : "-filetype=asm"};
  }
  if (isProgramLike(tool.program, "clang")) {
    return clangArguments(machine) + tool.arguments + Words{wantsObject ? "-c" : "-S"};
  }
  return wantsObject ? tool.arguments : tool.arguments + Words{"-S"};
}

}  // namespace

std::unique_ptr<llvm::Module> optimizeOutside(const OutsideTool& tool, const llvm::Module& module) {
  const TemporaryFolder folder;
  const Words arguments = tool.arguments.empty() ? Words{"-O3"} : tool.arguments;
  const std::filesystem::path result = runOnModule(tool.program, arguments, module, folder, "out.bc");
  readResult(tool.program, result);
  auto optimized = withContext(tool.program, [&] { return readModule(result, module.getContext()); });
  optimized->setModuleIdentifier(module.getModuleIdentifier());
  for (const llvm::GlobalValue& global : module.global_values()) {
    if (global.isDeclaration() || global.hasLocalLinkage()) continue;
    const llvm::GlobalValue* kept = optimized->getNamedValue(global.getName());
    if (!kept || kept->hasLocalLinkage()) systemError("{} dropped '{}'", tool.program, global.getName().str());
  }
  if (optimized->getDataLayout() != module.getDataLayout()) systemError("{} changed the target", tool.program);
  return optimized;
}

std::vector<std::byte> compileOutside(const OutsideTool& tool, const llvm::Module& module,
                                      const llvm::TargetMachine& machine, llvm::CodeGenFileType type) {
  const TemporaryFolder folder;
  const bool wantsObject = type == llvm::CodeGenFileType::ObjectFile;
  const Words arguments = compilerArguments(tool, machine, wantsObject);
  const SharedBytes result =
      readResult(tool.program, runOnModule(tool.program, arguments, module, folder, wantsObject ? "out.o" : "out.s"));
  if (wantsObject) checkObject(result, machine.getTargetTriple(), fmt::format("what {} wrote", tool.program));
  return {result.span().begin(), result.span().end()};
}

}  // namespace ingot
