#include "target/presets.h"

#include <vector>

#include "support/error.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

Preset hosted(const char* name, const char* triple, const char* cpu, const char* features, const char* description) {
  return {{name, triple, cpu, features, FloatAbi::Default, /*positionIndependent=*/true}, description};
}

Preset anyX86(const char* name, const char* triple, const char* description) {
  Preset preset = hosted(name, triple, "x86-64-v3", "", description);
  preset.spec.choosesAtRunTime = true;
  return preset;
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
      anyX86("x86-64", "x86_64-linux-gnu", "any x86-64 Linux: picks SSE2, AVX2 or AVX-512 as it runs"),
      hosted("x86-64-v2", "x86_64-linux-gnu", "x86-64-v2", "", "x86-64 Linux, SSE4.2"),
      hosted("x86-64-v3", "x86_64-linux-gnu", "x86-64-v3", "", "x86-64 Linux, AVX2 and FMA"),
      hosted("x86-64-v4", "x86_64-linux-gnu", "x86-64-v4", "", "x86-64 Linux, AVX-512"),
      hosted("aarch64", "aarch64-linux-gnu", "generic", "+neon", "64-bit Arm Linux, NEON"),
      hosted("armv7-a", "armv7a-linux-gnueabihf", "generic", "+neon,+thumb-mode", "32-bit Arm Linux, hard float, NEON"),
      hosted("raspberry-pi-4", "aarch64-linux-gnu", "cortex-a72", "-crypto,-aes,-sha2", "64-bit Linux on a Cortex-A72"),
      hosted("raspberry-pi-5", "aarch64-linux-gnu", "cortex-a76", "",
             "64-bit Linux on a Cortex-A76, with dot products"),
      hosted("android-arm64", "aarch64-linux-android21", "generic", "+neon", "any 64-bit Arm Android"),
      hosted("riscv64", "riscv64-linux-gnu", "generic-rv64", "+m,+a,+f,+d,+c", "64-bit RISC-V Linux, RV64GC"),
      hosted("riscv64-vector", "riscv64-linux-gnu", "generic-rv64", "+m,+a,+f,+d,+c,+v",
             "64-bit RISC-V Linux, RV64GCV"),
      anyX86("windows-x86-64", "x86_64-pc-windows-msvc", "any x86-64 Windows: picks its instructions as it runs"),
      hosted("windows-arm64", "aarch64-pc-windows-msvc", "generic", "+neon,+dotprod", "Windows 11 on Arm"),
      anyX86("macos-x86-64", "x86_64-apple-macos10.13", "any Intel Mac: picks its instructions as it runs"),
      hosted("macos-arm64", "arm64-apple-macos11", "apple-m1", "", "any Mac with Apple's own processor"),
      softCortex("cortex-m0", "thumbv6m-none-eabi", "cortex-m0", "Armv6-M"),
      softCortex("cortex-m0plus", "thumbv6m-none-eabi", "cortex-m0plus", "Armv6-M"),
      softCortex("cortex-m23", "thumbv8m.base-none-eabi", "cortex-m23", "Armv8-M baseline"),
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
      softCortex("rp2040", "thumbv6m-none-eabi", "cortex-m0plus", "Raspberry Pi Pico"),
      {{"rp2350", "thumbv8m.main-none-eabi", "cortex-m33", "", FloatAbi::SoftFp},
       "Raspberry Pi Pico 2, with its SDK's softfp ABI"},
      bare("rp2350-riscv", "riscv32-unknown-elf", "generic-rv32", "+m,+a,+c,+zba,+zbb,+zbs",
           "Raspberry Pi Pico 2, on its RISC-V cores"),
      bare("esp32", "xtensa-unknown-elf", "esp32", "", "ESP32, S2 and S3 (Xtensa), as C"),
      bare("esp32-c3", "riscv32-unknown-elf", "generic-rv32", "+m,+c", "ESP32-C3, C2, C6 and H2 (RISC-V)"),
      bare("emscripten", "wasm32-unknown-emscripten", "generic", "+simd128", "WebAssembly with SIMD, for Emscripten"),
      bare("wasm32", "wasm32-unknown-unknown", "generic", "+simd128", "WebAssembly with 128-bit SIMD"),
  };
  return all;
}

TargetSpec specOfTriple(const std::string& triple, bool namesProcessor) {
  const auto has = [&](const char* word) { return triple.find(word) != std::string::npos; };
  const bool isMac = has("macos") || has("darwin");
  const bool isWindows = has("windows") || has("mingw");
  TargetSpec spec{.name = triple, .triple = triple};
  spec.positionIndependent = isMac || isWindows || has("apple") || has("linux") || has("bsd");
  if (namesProcessor) return spec;
  if ((isMac || isWindows) && (triple.starts_with("x86_64-") || triple.starts_with("amd64-"))) {
    spec.cpu = "x86-64-v3";
    spec.choosesAtRunTime = true;
  }
  if (isMac && (triple.starts_with("arm64-") || triple.starts_with("aarch64-"))) spec.cpu = "apple-m1";
  if (has("emscripten")) spec.features = "+simd128";
  return spec;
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
