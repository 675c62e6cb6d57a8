#include "run/platforms.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "support/error.h"
#include "target/presets.h"

namespace ingot {
namespace {

Words linkDriver(const Words& sources) {
  return Words{"-O1", "-pipe", "-Wl,--fatal-warnings", "-o", "./program", "./driver.c"} + sources + Words{"./model.o"};
}

struct Board {
  const char* machine;
  uint32_t bootAddress;
  uint32_t memoryStart;
  uint32_t memoryMebibytes;
};

Words linkForBoard(const Board& board, const char* startup, bool profile) {
  return linkDriver({"./semihosting.c", startup}) + (profile ? Words{"-DPROFILE"} : Words{}) +
         Words{"-ffreestanding", "-nostartfiles",
               fmt::format("-Wl,--defsym=bootAddress={},--defsym=memoryStart={},--defsym=memoryBytes={}",
                           board.bootAddress, board.memoryStart, board.memoryMebibytes << 20),
               "-T", "./board.ld"};
}

Words runOnBoard(const Board& board, bool profile) {
  // Each instruction then takes 64 ns of the board's time, which is more than one tick of any board's clock.
  return Words{"-M", board.machine, "-nodefaults", "-display", "none", "-semihosting", "-kernel", "./program"} +
         (profile ? Words{"-icount", "shift=6"} : Words{});
}

/// Refuses features that the emulator lacks, and that LLVM would use.
void refuseFeatures(const Target& target, std::string_view emulator,
                    const std::function<bool(std::string_view)>& lacks) {
  Words lacking;
  std::ranges::copy_if(target.features, std::back_inserter(lacking), lacks);
  if (lacking.empty()) return;
  unsupported("the code compiles, but cannot run here: {} lacks {}. To run it without, add --features=-{}", emulator,
              fmt::format("{}", fmt::join(lacking, ", ")), fmt::format("{}", fmt::join(lacking, ",-")));
}

/// The words have a space on each side.
bool isListed(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

void refuseFeatures(const Target& target, std::string_view emulator, const char* words) {
  refuseFeatures(target, emulator, [&](std::string_view feature) { return isListed(words, feature); });
}

/// GCC's name for a core that has the target's instructions, and a board with such a core.
std::pair<const char*, Board> cortexCore(const Target& target) {
  // LLVM counts Armv8-M's baseline as a part of Thumb-2.
  const bool isV8 = target.has("v8m.main") || (target.has("v8m") && !target.has("thumb2"));
  if (target.has("v8.1m.main") || target.has("fullfp16") || (isV8 && target.has("fp64"))) {
    return {"cortex-m55", {"mps3-an547", 0, 0x60000000, 256}};
  }
  if (isV8) return {"cortex-m33", {"mps2-an505", 0x10000000, 0x80000000, 16}};
  if (target.has("fp-armv8d16sp") || target.has("fp64")) {
    return {target.has("fp64") ? "cortex-m7" : "cortex-m7+nofp.dp", {"mps2-an500", 0, 0x60000000, 16}};
  }
  if (target.has("dsp") || target.has("fpregs")) return {"cortex-m4", {"mps2-an386", 0, 0x21000000, 16}};
  // QEMU's only Armv6-M board has 16 KiB of RAM, so an M3 stands in.
  return {target.has("thumb2") ? "cortex-m3" : "cortex-m0", {"mps2-an385", 0, 0x21000000, 16}};
}

std::string_view armFloatAbi(const Target& target) {
  const FloatAbi abi = target.spec.floatAbi;
  if (abi == FloatAbi::Hard || (abi == FloatAbi::Default && target.spec.triple.ends_with("hf"))) return "hard";
  return target.has("fpregs") ? "softfp" : "soft";
}

Platform cortexM(const Target& target, bool profile) {
  refuseFeatures(target, "every Cortex-M", " neon d32 ");
  if (armFloatAbi(target) == "hard" && !target.has("fpregs")) {
    usageError("{} passes floats in a float unit, which this processor lacks; add --float-abi soft", target.spec.name);
  }
  const auto [core, board] = cortexCore(target);
  Words flags = {"-mthumb", fmt::format("-mcpu={}", core), fmt::format("-mfloat-abi={}", armFloatAbi(target))};
  if (!target.allowsUnalignedAccess()) flags = flags + Words{"-DTRAP_UNALIGNED", "-mno-unaligned-access"};
  return {{"arm-none-eabi-gcc", "gcc-arm-none-eabi, with libnewlib-arm-none-eabi",
           linkForBoard(board, "./cortex_m.c", profile) + flags + Words{"-lm"}},
          {"qemu-system-arm", "qemu-system-arm", runOnBoard(board, profile)},
          /*hasLibm=*/true,
          flags};
}

/// The features that are no extensions only tune the code.
bool qemuLacksExtension(std::string_view feature) {
  const bool isExtension = feature.size() == 1 || feature.starts_with("experimental-") ||
                           ((feature.starts_with('z') || feature.starts_with('x')) && !feature.ends_with("-fusion"));
  return isExtension &&
         !isListed(
             " i e m a f d c b h v zaamo zalrsc zba zbb zbc zbs zbkb zbkc zbkx zca zcd zcf zfh zfhmin zicntr zicsr"
             " zifencei zihintpause zihpm zmmul zve32x zve32f zve64x zve64f zve64d zvl32b zvl64b zvl128b zvl256b ",
             feature);
}

Platform riscv32(const Target& target, bool profile) {
  refuseFeatures(target, "QEMU", qemuLacksExtension);
  const Words processor{"-cpu", "rv32,zbkb=true,zbkc=true,zbkx=true,Zfh=true,Zfhmin=true,v=true,vext_spec=v1.0"};
  constexpr Board board{"virt", 0x80000000, 0x80000000, 120};
  std::string architecture = target.has("e") ? "-march=rv32e" : "-march=rv32i";
  for (const char* extension : {"m", "a", "f", "d", "c"}) architecture += target.has(extension) ? extension : "";
  std::string abi = target.has("e") ? "-mabi=ilp32e" : "-mabi=ilp32";
  if (target.has("f") && !target.has("e") && target.spec.floatAbi != FloatAbi::SoftFp)
    abi += target.has("d") ? "d" : "f";
  if (!target.spec.abi.empty()) abi = "-mabi=" + target.spec.abi;
  return {{"riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf",
           linkForBoard(board, "./riscv.c", profile) + Words{architecture, abi, "-nostdlib", "-lgcc"}},
          {"qemu-system-riscv32", "qemu-system-misc", runOnBoard(board, profile) + processor + Words{"-bios", "none"}},
          /*hasLibm=*/false,
          Words{architecture, abi}};
}

/// Debian's compiler is for the ESP8266, whose instructions every ESP32 with an Xtensa core has too.
Platform xtensa() {
  constexpr Board board{"sim", 0x50000000, 0x50000000, 60};
  const Words flags{"-mtext-section-literals", "-mlongcalls"};
  return {
      {"xtensa-lx106-elf-gcc", "gcc-xtensa-lx106",
       linkForBoard(board, "./xtensa.c", /*profile=*/false) + flags + Words{"./esp8266_rom.c", "-nostdlib", "-lgcc"}},
      {"qemu-system-xtensa", "qemu-system-misc", runOnBoard(board, /*profile=*/false) + Words{"-cpu", "lx106"}},
      /*hasLibm=*/false,
      flags};
}

Platform linuxProcess(const std::string& triple, const char* package, const char* emulator, const char* cpu) {
  return {{triple + "-gcc", package, linkDriver({"./linux.c"}) + Words{"-static", "-lm"}},
          {emulator, "qemu-user", {"-cpu", cpu, "./program"}}};
}

/// The plainest processor that should do, so that an instruction beyond the target faults.
Platform linuxPlatform(const Target& target) {
  const bool plain = std::ranges::any_of(presets(), [&](const Preset& preset) {
    return preset.spec.cpu == target.spec.cpu && preset.spec.features == target.spec.features;
  });
  if (runsOnHost(target)) return {{"gcc", "gcc", linkDriver({"./linux.c"}) + Words{"-no-pie", "-lm"}}, {"./program"}};
  if (target.architecture == Architecture::AArch64) {
    refuseFeatures(target, "QEMU", " cmpbr cpa cssc faminmax fprcvt sve2p1 ");
    return linuxProcess("aarch64-linux-gnu", "gcc-aarch64-linux-gnu, with libc6-dev-arm64-cross", "qemu-aarch64",
                        plain && !target.has("dotprod") ? "cortex-a53" : "max");
  }
  if (target.architecture == Architecture::Arm) {
    if (armFloatAbi(target) != "hard") unsupported("32-bit Arm Linux code can run here only with --float-abi hard");
    return linuxProcess("arm-linux-gnueabihf", "gcc-arm-linux-gnueabihf, with libc6-dev-armhf-cross", "qemu-arm",
                        plain ? "cortex-a9" : "max");
  }
  if (target.architecture == Architecture::RiscV) {
    refuseFeatures(target, "QEMU", qemuLacksExtension);
    return linuxProcess("riscv64-linux-gnu", "gcc-riscv64-linux-gnu, with libc6-dev-riscv64-cross", "qemu-riscv64",
                        target.has("zvl256b") ? "rv64,v=true,vext_spec=v1.0,vlen=256"
                        : target.has("v")     ? "rv64,v=true,vext_spec=v1.0"
                                              : "rv64");
  }
  if (target.has("avx512f") || target.has("avxvnni")) {
    unsupported("neither this processor nor QEMU has the AVX-512 or VNNI instructions of {}", target.spec.name);
  }
  refuseFeatures(target, "QEMU, like this processor,",
                 " avxifma avxneconvert avxvnniint16 avxvnniint8 ccmp cf egpr fma4 gfni"
                 " ndd nf ppx push2pop2 tbm xop zu ");
  return linuxProcess("x86_64-linux-gnu", "gcc-x86-64-linux-gnu", "qemu-x86_64",
                      plain && target.spec.cpu == "x86-64-v2" ? "Nehalem" : "max");
}

Platform webAssembly() {
  return {{"wasm-ld-22",
           "lld-22",
           {"--fatal-warnings", "--no-entry", "--export=model", "--export-if-defined=model_reset", "--import-undefined",
            "--stack-first", "-z", "stack-size=65536", "-o", "./program", "./model.o"}},
          {"node", "nodejs", {"./wasm.js"}},
          /*hasLibm=*/true,
          /*processor=*/std::nullopt};
}

}  // namespace

Platform platformFor(const Target& target, bool profile) {
  const auto is = [&](Architecture architecture, DType index) {
    return target.architecture == architecture && target.indexType == index && !target.bigEndian;
  };
  const bool onLinux = target.spec.triple.empty() || target.spec.triple.find("linux") != std::string::npos;
  if (is(Architecture::Arm, DType::I32) && target.has("mclass")) {
    if (onLinux)
      unsupported("{} is for Linux, which no emulated Cortex-M runs; use a Cortex-M preset", target.spec.name);
    return cortexM(target, profile);
  }
  if (is(Architecture::RiscV, DType::I32) && !onLinux) return riscv32(target, profile);
  if (profile && runsOnHost(target)) unsupported("on this machine, a profile needs --relocation-model pic");
  const std::string name = target.spec.name + (target.spec.cpu.empty() ? "" : " with the CPU " + target.spec.cpu);
  if (profile) unsupported("only this machine, Cortex-M and 32-bit RISC-V can be profiled, not {}", name);
  if (is(Architecture::WebAssembly, DType::I32)) return webAssembly();
  if (is(Architecture::Xtensa, DType::I32)) return xtensa();
  if (onLinux && (is(Architecture::AArch64, DType::I64) || is(Architecture::RiscV, DType::I64) ||
                  is(Architecture::Arm, DType::I32) || is(Architecture::X86, DType::I64))) {
    return linuxPlatform(target);
  }
  unsupported("Ingot knows no emulator for {}", name);
}

}  // namespace ingot
