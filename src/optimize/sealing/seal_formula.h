#pragma once

#include "optimize/formula.h"
#include "optimize/sealing/sealer.h"

namespace ingot::passes {

/// The node's formula with its literals, tables and constant operands sealed, but for those that no training changes.
Formula sealedFormulaOf(const Node& node, Rewriter& rewriter, Sealer& sealer);

}  // namespace ingot::passes
