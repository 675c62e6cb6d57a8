// The files with which Glow explains an instrumented bundle.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/debug/plan.h"

namespace ingot {

/// The text of instrument-ir.info.
std::string glowInstrumentInfo(std::span<const ShownLayer> layers);

/// Numbers the files that a bundle dumps.
class GlowDumps {
 public:
  explicit GlowDumps(const GlowDumpOptions& options);

  /// Gives the dumps of the layer's inputs and then of its outputs, though the outputs have the lower numbers.
  std::vector<OperandDump> add(const ShownLayer& layer);
  /// The text of instrument-debug.info.
  const std::string& info() const { return info_; }

 private:
  std::string headingOf(const std::string& label, const ShownOperand& operand) const;

  const GlowDumpOptions& options_;
  std::string info_;
  int files_ = 0;
};

}  // namespace ingot
