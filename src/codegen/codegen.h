// Program to machine code. This header and jit.h are the folder's interface, and show no LLVM type.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/constant_data.h"
#include "codegen/debug/plan.h"
#include "ingot/object_options.h"
#include "schedule/program.h"
#include "support/bytes.h"
#include "target/target.h"

namespace ingot {

/// Asks LLVM what the processor offers. An unknown triple, CPU or feature is a usage error.
Target describeTarget(const TargetSpec& spec);

/// Whether this process can execute the target's code.
bool runsOnHost(const Target& target);

/// The programs of one object share their regions, and so have the same sizes.
struct EntryPoint {
  /// Its symbol. A program with state also gets `resetSymbol(name)`, and one with threads `parallelSymbol(name)`.
  std::string name;
  const Program& program;
};

/// `int SYMBOL(const uint8_t* constants)`, which gives 0 if their `WeightsHash` is `id`.
struct WeightsCheck {
  std::string symbol;
  uint32_t id = 0;
};

struct CodegenOptions {
  /// Begins the names of internal functions.
  std::string name = "model";
  /// Brackets each kernel call of the inference with calls of `beforeLayerSymbol` and `afterLayerSymbol`.
  bool layerHooks = false;
  std::vector<DataSymbol> data;
  std::optional<WeightsCheck> weightsCheck;
  /// Exports `void NAME_object_HASH(void)`, which does nothing. Any other code gives another hash.
  bool stamped = false;
  /// Empty for the usual one.
  std::string codeSection;
  ObjectOptions object;
  DebugPlan debug;
};

inline std::string resetSymbol(const std::string& name) { return name + "_reset"; }
inline std::string parallelSymbol(const std::string& name) { return name + "_parallel"; }

/// Each is `void HOOK(int layer)`, where `layer` is a position in `Program::layers`.
inline constexpr const char* beforeLayerSymbol = "ingot_before_layer";
inline constexpr const char* afterLayerSymbol = "ingot_after_layer";

struct CodeFile {
  std::string name;
  SharedBytes contents;
};

struct ObjectCode {
  SharedBytes file;
  /// Instructions and literal data.
  int64_t codeBytes = 0;
  /// No call of an entry takes more stack, hooks and `parallel_for` aside. It includes allowances for what is imported.
  int64_t stackBytes = 0;
  /// What the object imports from the compiler's support library (such as soft float) and from libm. Sorted.
  std::vector<std::string> helpers;
  std::vector<std::string> libmFunctions;
  /// The custom operators' functions that the application must define, and what their bitcode imports. Sorted.
  std::vector<std::string> customFunctions;
  std::vector<std::string> bitcodeImports;
  /// If not, `stackBytes` is 0.
  bool stackIsKnown = true;
  /// The custom operators' part in what `stackBytes` leaves out: functions' names, and words such as "recursion".
  std::vector<std::string> stackGaps;
  /// What its `WeightsCheck` expects, if it has one.
  std::optional<uint32_t> weightsId;
  /// The function's name, if it is `stamped`.
  std::string stamp;
  /// Those that `ObjectOptions::emit` asks for.
  std::vector<CodeFile> files;
};

/// Whether it is Ingot that turns the code into instructions, and so knows its stack.
bool generatesMachineCode(const ObjectOptions& options);

/// A program too large for the target's address space is refused.
ObjectCode generateObject(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options);

// Each of these has one entry point, named `options.name`.
ObjectCode generateObject(const Program& program, const Target& target, const CodegenOptions& options = {});
/// After optimisation.
std::string generateLlvmIr(const Program& program, const Target& target, const CodegenOptions& options = {});
std::string generateAssembly(const Program& program, const Target& target, const CodegenOptions& options = {});

}  // namespace ingot
