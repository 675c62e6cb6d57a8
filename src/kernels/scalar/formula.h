#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/expr.h"
#include "kernels/kernel.h"
#include "kernels/scalar/interval.h"

namespace ingot {

/// A `map` body or an epilogue with its operands, in the form that is cheapest on the target.
///
/// Argument i of `expr` is operands[i] in a body. In an epilogue, argument 0 is the computed element and argument i + 1
/// is operands[i]. Every operand is used, has the result's rank, and broadcasts to it.
struct Formula {
  Expr expr;
  std::vector<Source> operands;
};

/// Lowering keeps every result's bits. It expands rescales into the fewest steps that the values' bounds allow,
/// computes now whatever depends on constants alone, and turns uniform constants into literals.
Formula lowerBody(const Expr& body, std::span<const Source> operands, const Target& target);
/// `computed` bounds argument 0. `sharesCode` is as for `lowerRescales`.
Formula lowerEpilogue(const Expr& epilogue, std::span<const Source> operands, std::optional<Interval> computed,
                      const Target& target, bool sharesCode = false);

/// The operands of a node's epilogue, or of a `Map`'s body.
std::vector<Source> formulaOperands(const Node& node);

}  // namespace ingot
