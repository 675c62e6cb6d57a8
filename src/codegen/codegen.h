// Program to machine code. This header, jit.h and c/source.h are the folder's interface, and show no LLVM type.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/constant_data.h"
#include "ingot/object_options.h"
#include "lower/lower.h"
#include "schedule/program.h"
#include "support/bytes.h"
#include "target/target.h"

namespace ingot {

/// Asks LLVM what the processor offers. An unknown triple, CPU or feature is a usage error.
Target describeTarget(const TargetSpec& spec);

/// Whether this process can execute the target's code.
bool runsOnHost(const Target& target);

struct CodegenOptions {
  /// Begins the names of internal functions.
  std::string name = "model";
  std::vector<DataSymbol> data;
  std::optional<WeightsCheck> weightsCheck;
  /// Exports `void NAME_object_HASH(void)`, which does nothing. Any other code gives another hash.
  bool stamped = false;
  /// Empty for the usual one.
  std::string codeSection;
  ObjectOptions object;
  DebugPlan debug;
  /// For C source: the file that declares the entries, if any, and whether it gives their parameters `const`.
  std::string header;
  bool marksConstants = true;
};

struct CodeFile {
  std::string name;
  SharedBytes contents;
};

struct ObjectCode {
  SharedBytes file;
  /// Instructions and literal data.
  int64_t codeBytes = 0;
  /// No call of an entry takes more stack, callbacks and `parallel_for` aside. It includes allowances for what is
  /// imported.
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
  /// The symbols of all the entries' hooks, which the application must define.
  std::vector<std::string> hooks;
};

bool emits(const ObjectOptions& options, Emit form);
/// Whether it is Ingot that turns the code into instructions, and so knows its stack.
bool generatesMachineCode(const ObjectOptions& options);

/// A program too large for the target's address space is refused.
ObjectCode generateObject(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options);

/// What `generateObject` gives as the file of `Emit::LlvmIr` or `Emit::Assembly`, without going on to the object.
std::string generateText(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options,
                         Emit form);

}  // namespace ingot
