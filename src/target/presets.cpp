#include "target/presets.h"

#include <vector>

#include "support/error.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

Preset hosted(const char* name, const char* triple, const char* cpu, const char* features, const char* description) {
  return {{name, triple, cpu, features, FloatAbi::Default, /*positionIndependent=*/true}, description};
}

Preset bare(const char* name, const char* triple, const char* cpu, const char* features, const char* description) {
  return {{name, triple, cpu, features}, description};
}

Preset softCortex(const char* name, const char* triple, const char* cpu, const char* description) {
  return {{name, triple, cpu, "", FloatAbi::Soft}, description};
}

}  // namespace

std::span<const Preset> presets() {
  static const std::vector<Preset> all = {
      hosted("host", "", "", "", "this machine, with every instruction it has"),
      // The program is scheduled for this CPU; variants.h has those that its code is generated for.
      hosted("x86-64", "x86_64-linux-gnu", "x86-64-v3", "", "any x86-64 Linux: picks SSE2, AVX2 or AVX-512 as it runs"),
      hosted("x86-64-v2", "x86_64-linux-gnu", "x86-64-v2", "", "x86-64 Linux, SSE4.2"),
      hosted("x86-64-v3", "x86_64-linux-gnu", "x86-64-v3", "", "x86-64 Linux, AVX2 and FMA"),
      hosted("x86-64-v4", "x86_64-linux-gnu", "x86-64-v4", "", "x86-64 Linux, AVX-512"),
      hosted("aarch64", "aarch64-linux-gnu", "generic", "+neon", "64-bit Arm Linux, NEON"),
      hosted("armv7-a", "armv7a-linux-gnueabihf", "generic", "+neon,+thumb-mode", "32-bit Arm Linux, hard float, NEON"),
      softCortex("cortex-m0", "thumbv6m-none-eabi", "cortex-m0", "Armv6-M"),
      softCortex("cortex-m0plus", "thumbv6m-none-eabi", "cortex-m0plus", "Armv6-M"),
      softCortex("cortex-m3", "thumbv7m-none-eabi", "cortex-m3", "Armv7-M"),
      bare("cortex-m4", "thumbv7em-none-eabihf", "cortex-m4", "", "Armv7E-M, DSP, hard float (FPv4-SP)"),
      softCortex("cortex-m4-soft", "thumbv7em-none-eabi", "cortex-m4", "Armv7E-M, DSP, no float unit"),
      // Single precision alone, which every Cortex-M7 with a float unit has.
      bare("cortex-m7", "thumbv7em-none-eabihf", "cortex-m7", "-fp64", "Armv7E-M, DSP, hard float (FPv5-SP)"),
      softCortex("cortex-m7-soft", "thumbv7em-none-eabi", "cortex-m7", "Armv7E-M, DSP, no float unit"),
      bare("cortex-m33", "thumbv8m.main-none-eabihf", "cortex-m33", "", "Armv8-M, DSP, hard float (FPv5-SP)"),
      softCortex("cortex-m33-soft", "thumbv8m.main-none-eabi", "cortex-m33", "Armv8-M, DSP, no float unit"),
      bare("cortex-m55", "thumbv8.1m.main-none-eabihf", "cortex-m55", "", "Armv8.1-M, Helium, hard float"),
      softCortex("cortex-m55-soft", "thumbv8.1m.main-none-eabi", "cortex-m55",
                 "Armv8.1-M, DSP, no float unit or Helium"),
      bare("cortex-m85", "thumbv8.1m.main-none-eabihf", "cortex-m85", "", "Armv8.1-M, Helium, hard float"),
      softCortex("cortex-m85-soft", "thumbv8.1m.main-none-eabi", "cortex-m85",
                 "Armv8.1-M, DSP, no float unit or Helium"),
      bare("rv32imc", "riscv32-unknown-elf", "generic-rv32", "+m,+c", "32-bit RISC-V, ABI ilp32"),
      bare("rv32imafc", "riscv32-unknown-elf", "generic-rv32", "+m,+a,+f,+c", "32-bit RISC-V, ABI ilp32f"),
      bare("wasm32", "wasm32-unknown-unknown", "generic", "+simd128", "WebAssembly with 128-bit SIMD"),
  };
  return all;
}

const TargetSpec& presetNamed(std::string_view name) {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    if (preset.spec.name == name) return preset.spec;
    names.push_back(preset.spec.name);
  }
  usageError("there is no target '{}'{}; `ingot targets` lists them", name, suggestion(name, names));
}

}  // namespace ingot
