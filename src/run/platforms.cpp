#include "run/platforms.h"

#include <algorithm>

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

/// GCC's name for a core that has the target's instructions, and a board with such a core.
std::pair<const char*, Board> cortexCore(const Target& target) {
  if (target.has("v8.1m.main")) return {"cortex-m55", {"mps3-an547", 0, 0x60000000, 256}};
  if (target.has("v8m.main")) return {"cortex-m33", {"mps2-an505", 0x10000000, 0x80000000, 16}};
  if (target.has("fp-armv8d16sp")) {
    return {target.has("fp64") ? "cortex-m7" : "cortex-m7+nofp.dp", {"mps2-an500", 0, 0x60000000, 16}};
  }
  if (target.has("dsp")) return {"cortex-m4", {"mps2-an386", 0, 0x21000000, 16}};
  // QEMU's only Armv6-M board has 16 KiB of RAM, so an M3 stands in.
  return {target.has("v8m") || target.has("thumb2") ? "cortex-m3" : "cortex-m0", {"mps2-an385", 0, 0x21000000, 16}};
}

const char* armFloatAbi(const Target& target) {
  const FloatAbi abi = target.spec.floatAbi;
  if (abi == FloatAbi::Hard || (abi == FloatAbi::Default && target.spec.triple.ends_with("hf"))) return "hard";
  return target.has("fpregs") ? "softfp" : "soft";
}

Platform cortexM(const Target& target, bool profile) {
  const auto [core, board] = cortexCore(target);
  Words flags = {"-mthumb", fmt::format("-mcpu={}", core), fmt::format("-mfloat-abi={}", armFloatAbi(target)), "-lm"};
  if (!target.allowsUnalignedAccess()) flags = flags + Words{"-DTRAP_UNALIGNED", "-mno-unaligned-access"};
  return {{"arm-none-eabi-gcc", "gcc-arm-none-eabi, with libnewlib-arm-none-eabi",
           linkForBoard(board, "./cortex_m.c", profile) + flags},
          {"qemu-system-arm", "qemu-system-arm", runOnBoard(board, profile)}};
}

Platform riscv32(const Target& target, bool profile) {
  constexpr Board board{"virt", 0x80000000, 0x80000000, 120};
  std::string architecture = "-march=rv32i";
  for (const char* extension : {"m", "a", "f", "d", "c"}) architecture += target.has(extension) ? extension : "";
  std::string abi = "-mabi=ilp32";
  if (target.has("f") && target.spec.floatAbi != FloatAbi::SoftFp) abi += target.has("d") ? "d" : "f";
  if (!target.spec.abi.empty()) abi = "-mabi=" + target.spec.abi;
  return {{"riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf",
           linkForBoard(board, "./riscv.c", profile) + Words{architecture, abi, "-nostdlib", "-lgcc"}},
          {"qemu-system-riscv32", "qemu-system-misc", runOnBoard(board, profile) + Words{"-bios", "none"}},
          /*hasLibm=*/false};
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
    return linuxProcess("aarch64-linux-gnu", "gcc-aarch64-linux-gnu, with libc6-dev-arm64-cross", "qemu-aarch64",
                        plain ? "cortex-a53" : "max");
  }
  if (target.architecture == Architecture::Arm) {
    return linuxProcess("arm-linux-gnueabihf", "gcc-arm-linux-gnueabihf, with libc6-dev-armhf-cross", "qemu-arm",
                        plain ? "cortex-a9" : "max");
  }
  if (target.has("avx512f") || target.has("avxvnni")) {
    unsupported("neither this processor nor QEMU has the AVX-512 or VNNI instructions of {}", target.spec.name);
  }
  return linuxProcess("x86_64-linux-gnu", "gcc-x86-64-linux-gnu", "qemu-x86_64",
                      plain && target.spec.cpu == "x86-64-v2" ? "Nehalem" : "max");
}

Platform webAssembly() {
  return {{"wasm-ld-22",
           "lld-22",
           {"--fatal-warnings", "--no-entry", "--export=model", "--export-if-defined=model_reset", "--import-undefined",
            "--stack-first", "-z", "stack-size=65536", "-o", "./program", "./model.o"}},
          {"node", "nodejs", {"./wasm.js"}}};
}

}  // namespace

Platform platformFor(const Target& target, bool profile) {
  const auto is = [&](Architecture architecture, DType index) {
    return target.architecture == architecture && target.indexType == index && !target.bigEndian;
  };
  const bool onLinux = target.spec.triple.empty() || target.spec.triple.find("linux") != std::string::npos;
  if (is(Architecture::Arm, DType::I32) && target.has("mclass")) return cortexM(target, profile);
  if (is(Architecture::RiscV, DType::I32) && !onLinux) return riscv32(target, profile);
  if (profile && runsOnHost(target)) unsupported("on this machine, a profile needs --relocation-model pic");
  if (profile) unsupported("only this machine, Cortex-M and 32-bit RISC-V can be profiled, not {}", target.spec.name);
  if (is(Architecture::WebAssembly, DType::I32)) return webAssembly();
  if (onLinux && (is(Architecture::AArch64, DType::I64) || is(Architecture::Arm, DType::I32) ||
                  is(Architecture::X86, DType::I64))) {
    return linuxPlatform(target);
  }
  unsupported("Ingot knows no emulator for {}", target.spec.name);
}

}  // namespace ingot
