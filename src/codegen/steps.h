#pragma once

#include <memory>
#include <string>

#include "codegen/debug/probes.h"
#include "codegen/functions.h"

namespace ingot {

class Dwarf;

/// The regions, and for a parallel entry the caller's `parallel_for` and pool.
inline constexpr size_t plainParameters = 3;
inline constexpr size_t parallelParameters = 5;

/// One exported function of an entry point.
struct Export {
  std::string symbol;
  const Program& program;
  const Block& steps;
  size_t parameters;
  bool hooks;
};

/// What the entries of a module share in carrying out a debug plan.
struct Debugger {
  Debugger(const DebugPlan& plan, Functions& baseline);
  ~Debugger();

  /// Once all entries are written.
  void finish() const;

  ProbeData probes;
  /// Null without debug information.
  std::unique_ptr<Dwarf> dwarf;
};

/// Turns a block of steps into the body of an entry, which is parallel if it has the parameters for that.
void writeSteps(const Export& exported, Functions& functions, llvm::Function& entry, Debugger& debugger);

}  // namespace ingot
