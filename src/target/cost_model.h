// Modelled cycles. Every choice between two ways to compute something is made by these.
#pragma once

#include "graph/expr.h"
#include "target/target.h"

namespace ingot {

/// Instructions by their kind, of a piece of code that runs straight through.
struct Work {
  double simple = 0;
  double multiplies = 0;
  double multiplyAdds = 0;
  double floatMultiplyAdds = 0;
  double loads = 0;
  double furtherWords = 0;
  double stores = 0;
  double branches = 0;
  /// The most additions to any one sum.
  double chain = 0;
  bool onVectors = false;

  Work operator*(double times) const;
};

double cyclesOf(const Work& work, const Core& core);

/// Of the operation at the root of `part`, on one scalar or vector.
double cyclesOfOperation(const Expr& part, const Core& core, bool hasFloatUnit = true);
double cyclesOfOperation(const Expr& part, const Target& target);
/// Of a library call that adds or multiplies floats, or 0 if the target has a unit for the type.
double softFloatCycles(DType dtype, const Target& target);

/// The wait for data that no cache holds: weights that are read once, or a tensor that passes through memory.
double cyclesToFetch(int64_t bytes, const Core& core);

/// Entering a kernel, finding its operands and leaving it.
double cyclesOfCall(const Core& core);

}  // namespace ingot
