#include "codegen/machine.h"

#include <algorithm>
#include <array>
#include <mutex>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/ARMTargetParserCommon.h>
#include <llvm/TargetParser/Host.h>

#include "codegen/arm_latencies.h"
#include "codegen/codegen.h"
#include "support/error.h"
#include "support/suggestion.h"
#include "target/variants.h"

namespace ingot {
namespace {

using Names = std::vector<std::string>;

Architecture architectureOf(const llvm::Triple& triple) {
  if (triple.isX86()) return Architecture::X86;
  if (triple.isAArch64()) return Architecture::AArch64;
  if (triple.isARM() || triple.isThumb()) return Architecture::Arm;
  if (triple.isRISCV()) return Architecture::RiscV;
  if (triple.getArch() == llvm::Triple::xtensa) return Architecture::Xtensa;
  return triple.isWasm() ? Architecture::WebAssembly : Architecture::Other;
}

void replaceArchitecture(llvm::Triple& triple, const std::string& name) {
  const llvm::Triple::ArchType named = llvm::Triple::getArchTypeForLLVMName(name);
  if (named == llvm::Triple::UnknownArch) usageError("LLVM has no architecture '{}'", name);
  if (named == triple.getArch()) return;
  // Arm and Thumb share their versions.
  const llvm::StringRef version = llvm::ARM::getCanonicalArchName(triple.getArchName());
  const bool keepsVersion = haveSameInstructions(named, triple.getArch()) && version.starts_with('v');
  triple.setArchName((llvm::Triple::getArchTypeName(named) + (keepsVersion ? version : "")).str());
}

llvm::Triple tripleOf(const TargetSpec& spec) {
  llvm::Triple triple(llvm::Triple::normalize(spec.triple.empty() ? llvm::sys::getProcessTriple() : spec.triple));
  if (!spec.architecture.empty()) replaceArchitecture(triple, spec.architecture);
  if (architectureOf(triple) != Architecture::Arm || spec.floatAbi == FloatAbi::Default) return triple;
  const bool hard = spec.floatAbi == FloatAbi::Hard;
  if (triple.isTargetGNUAEABI()) triple.setEnvironment(hard ? llvm::Triple::GNUEABIHF : llvm::Triple::GNUEABI);
  if (triple.isTargetAEABI()) triple.setEnvironment(hard ? llvm::Triple::EABIHF : llvm::Triple::EABI);
  return triple;
}

Names hostFeatures() {
  Names features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  std::ranges::sort(features);
  return features;
}

template <typename Table>
void checkKnown(std::string_view kind, const std::string& name, const Table& table, const llvm::Triple& triple) {
  Names known;
  for (const auto& entry : table) known.emplace_back(entry.Key);
  if (std::ranges::find(known, name) != known.end()) return;
  usageError("{} has no {} '{}'{}", triple.getArchName().str(), kind, name, suggestion(name, known));
}

/// LLVM itself only warns of names that it does not know, or aborts.
Names checkedFeatures(const TargetSpec& spec, const llvm::Target& backEnd, const llvm::Triple& triple) {
  const std::unique_ptr<llvm::MCSubtargetInfo> generic(backEnd.createMCSubtargetInfo(triple, "", ""));
  // LLVM lists "apple-m1" and a few others only under their first names.
  const std::string cpu = triple.isAArch64() ? llvm::AArch64::resolveCPUAlias(spec.cpu).str() : spec.cpu;
  if (!cpu.empty()) checkKnown("CPU", cpu, generic->getAllProcessorDescriptions(), triple);
  Names features;
  for (const llvm::StringRef feature : llvm::split(spec.features, ',')) {
    if (feature.empty()) continue;
    if (feature[0] != '+' && feature[0] != '-') usageError("the feature '{}' must start with + or -", feature.str());
    checkKnown("feature", feature.drop_front().str(), generic->getAllProcessorFeatures(), triple);
    features.push_back(feature.str());
  }
  return features;
}

Names withoutFloatUnit(Architecture architecture) {
  if (architecture == Architecture::Arm) return {"-fpregs", "-fp16", "-fp64", "-d32", "+soft-float"};
  return {"-f"};
}

std::string riscvAbi(const llvm::MCSubtargetInfo& subtarget, FloatAbi floatAbi) {
  std::string base = subtarget.getTargetTriple().isArch64Bit() ? "lp64" : "ilp32";
  if (subtarget.checkFeatures("+e")) return base + "e";
  if (floatAbi == FloatAbi::SoftFp || !subtarget.checkFeatures("+f")) return base;
  return base + (subtarget.checkFeatures("+d") ? "d" : "f");
}

Names abisOf(const llvm::MCSubtargetInfo& subtarget) {
  const llvm::Triple& triple = subtarget.getTargetTriple();
  if (architectureOf(triple) == Architecture::Arm) return {"aapcs", "aapcs-linux", "apcs-gnu"};
  if (triple.isAArch64()) return {triple.isOSDarwin() ? "darwinpcs" : "aapcs"};
  if (triple.isMIPS()) return triple.isArch64Bit() ? Names{"n32", "n64"} : Names{"o32"};
  if (triple.isPPC64()) return triple.isLittleEndian() ? Names{"elfv2"} : Names{"elfv1", "elfv2"};
  if (!triple.isRISCV() && !triple.isLoongArch()) return {};
  const std::string base = triple.isArch64Bit() ? "lp64" : "ilp32";
  if (triple.isRISCV() && subtarget.checkFeatures("+e")) return {base + "e"};
  Names names{triple.isRISCV() ? base : base + "s"};
  for (const std::string unit : {"f", "d"}) {
    if (subtarget.checkFeatures("+" + unit)) names.push_back(base + unit);
  }
  return names;
}

/// LLVM itself warns of an ABI that does not suit the processor, and takes another.
void checkAbi(const TargetSpec& spec, const llvm::MCSubtargetInfo& subtarget) {
  const Names known = abisOf(subtarget);
  if (std::ranges::count(known, spec.abi) > 0) return;
  if (known.empty()) usageError("{} has no choice of ABI", spec.name);
  usageError("{} cannot have the ABI '{}', only {}", spec.name, spec.abi, llvm::join(known, ", "));
}

std::optional<llvm::CodeModel::Model> codeModelOf(const TargetSpec& spec, const llvm::Triple& triple) {
  using Llvm = llvm::CodeModel::Model;
  if (spec.codeModel == CodeModel::Default) return std::nullopt;
  constexpr std::array models{Llvm::Tiny, Llvm::Small, Llvm::Kernel, Llvm::Medium, Llvm::Large};
  const Llvm model = models[static_cast<size_t>(spec.codeModel) - 1];
  const bool exists = model == Llvm::Tiny     ? triple.isAArch64() && triple.isOSBinFormatELF()
                      : model == Llvm::Kernel ? triple.getArch() == llvm::Triple::x86_64
                                              : model != Llvm::Medium || !triple.isAArch64();
  if (!exists) usageError("{} has no such code model", spec.name);
  return model;
}

llvm::TargetOptions optionsFor(const llvm::MCSubtargetInfo& subtarget, const TargetSpec& spec) {
  const FloatAbi floatAbi = spec.floatAbi;
  const llvm::Triple& triple = subtarget.getTargetTriple();
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.MCOptions.AsmVerbose = true;
  if (triple.isRISCV()) options.MCOptions.ABIName = riscvAbi(subtarget, floatAbi);
  if (!spec.abi.empty()) {
    checkAbi(spec, subtarget);
    options.MCOptions.ABIName = spec.abi;
  }
  if (architectureOf(triple) == Architecture::Arm && triple.isOSBinFormatELF()) {
    // Arm's own model gives every function an entry in an unwind table, even one that cannot unwind.
    options.ExceptionModel = llvm::ExceptionHandling::DwarfCFI;
    // Names the float16 helpers as libgcc does.
    options.EABIVersion = llvm::EABI::GNU;
  }
  if (floatAbi != FloatAbi::Default) {
    options.FloatABIType = floatAbi == FloatAbi::Hard ? llvm::FloatABI::Hard : llvm::FloatABI::Soft;
  }
  return options;
}

}  // namespace

bool haveSameInstructions(llvm::Triple::ArchType a, llvm::Triple::ArchType b) {
  const auto plain = [](llvm::Triple::ArchType type) {
    return type == llvm::Triple::thumb ? llvm::Triple::arm : type == llvm::Triple::thumbeb ? llvm::Triple::armeb : type;
  };
  return plain(a) == plain(b);
}

bool passesFloatsInRegisters(const llvm::Triple& triple) { return triple.getEnvironmentName().ends_with("hf"); }

void initializeLlvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    llvm::install_fatal_error_handler(
        [](void*, const char* reason, bool) { unsupported("LLVM cannot generate code for this target: {}", reason); });
  });
}

std::unique_ptr<llvm::TargetMachine> createMachine(const TargetSpec& spec) {
  initializeLlvm();
  const llvm::Triple triple = tripleOf(spec);
  std::string problem;
  const llvm::Target* backEnd = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!backEnd || !backEnd->hasTargetMachine()) usageError("LLVM has no back end for the triple '{}'", spec.triple);

  if (triple.getArch() == llvm::Triple::m68k) unsupported("LLVM's experimental back end for m68k crashes on floats");
  const Architecture architecture = architectureOf(triple);
  if (spec.floatAbi != FloatAbi::Default && architecture != Architecture::Arm && architecture != Architecture::RiscV) {
    usageError("only 32-bit Arm and RISC-V have a choice of float ABI");
  }

  const bool isHost = spec.triple.empty() && spec.cpu.empty() && triple == tripleOf({});
  const std::string cpu = isHost ? llvm::sys::getHostCPUName().str() : spec.cpu;
  Names features = isHost ? hostFeatures() : Names{};
  llvm::append_range(features, checkedFeatures(spec, *backEnd, triple));
  if (spec.floatAbi == FloatAbi::Soft) llvm::append_range(features, withoutFloatUnit(architecture));
  const std::string featureList = llvm::join(features, ",");
  settleArmLatencies(*backEnd, cpu);

  const std::unique_ptr<llvm::MCSubtargetInfo> subtarget(backEnd->createMCSubtargetInfo(triple, cpu, featureList));
  return std::unique_ptr<llvm::TargetMachine>(backEnd->createTargetMachine(
      triple, cpu, featureList, optionsFor(*subtarget, spec),
      spec.positionIndependent ? llvm::Reloc::PIC_ : llvm::Reloc::Static, codeModelOf(spec, triple)));
}

Target describeTarget(const TargetSpec& spec) {
  const auto machine = createMachine(spec);
  const llvm::Triple& triple = machine->getTargetTriple();
  Target target{.spec = spec,
                .architecture = architectureOf(triple),
                .indexType = signedIntegerOfSize(machine->getPointerSize(0)),
                .intType = triple.isArch16Bit() ? DType::I16 : DType::I32,
                .bigEndian = !triple.isLittleEndian()};
  for (const auto& feature : machine->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    target.features.emplace(feature.Key);
  }
  if (spec.floatAbi == FloatAbi::Hard && !target.hasFloatUnit(DType::F32) && !target.has("fpregs")) {
    usageError("the hard float ABI needs a float unit, which {} lacks", spec.name);
  }
  return target;
}

bool runsOnHost(const Target& target) {
  if (target.spec.choosesAtRunTime) return runsOnHost(describeTarget(leastOf(target.spec)));
  const TargetSpec& spec = target.spec;
  if ((spec.triple + spec.cpu + spec.features + spec.architecture).empty()) return true;
  const llvm::Triple host = tripleOf({});
  const llvm::Triple triple = tripleOf(spec);
  if (triple.getArch() != host.getArch() || triple.getOS() != host.getOS()) return false;
  const llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
  return std::ranges::none_of(target.features, [&](const std::string& feature) {
    const auto found = present.find(feature);
    return found != present.end() && !found->second;
  });
}

}  // namespace ingot
