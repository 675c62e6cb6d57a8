// From a program alone, with no bundle around it, to code and to a runner. Its entry is called "model".
#pragma once

#include <array>

#include <fmt/core.h>

#include "kernels/hooks.h"
#include "run/c_compiler.h"
#include "run/runner.h"

namespace ingot {

inline std::array<EntryPoint, 1> onlyEntry(const Program& program) { return {EntryPoint{runnableEntry, program}}; }

inline ObjectCode generateObject(const Program& program, const Target& target, const CodegenOptions& options = {}) {
  return generateObject(onlyEntry(program), target, options);
}

inline std::string generateLlvmIr(const Program& program, const Target& target) {
  return generateText(onlyEntry(program), target, {}, Emit::LlvmIr);
}

inline std::string generateAssembly(const Program& program, const Target& target) {
  return generateText(onlyEntry(program), target, {}, Emit::Assembly);
}

inline bool isForC(const Target& target) { return target.spec.name.ends_with("-in-c"); }

inline std::unique_ptr<Runner> makeRunner(const Program& program, const Target& target,
                                          const RunOptions& running = {}) {
  CodegenOptions options;
  if (running.profile) addTimers(program, options.debug);
  if (!isForC(target)) return makeRunner(generateObject(program, target, options), program, target, running);
  options.object.emit = {Emit::C};
  options.header = "hooks.h";
  std::string header = "#include <stddef.h>\n";
  for (const HookFacts& facts : hookTable())
    header += fmt::format("int {}({});\n", hookSymbol(runnableEntry, facts.hook), facts.parameters);
  return makeRunner(compiledFromC(generateObject(program, target, options), {options.header, header}, target), program,
                    target, running);
}

}  // namespace ingot
