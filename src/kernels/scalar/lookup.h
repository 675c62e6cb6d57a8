#pragma once

#include <optional>
#include <span>

#include "graph/expr.h"
#include "kernels/scalar/interval.h"
#include "kernels/val.h"

namespace ingot {

/// table[clamp(index, 0, size - 1)] for each lane of the int32 `index`, cast to `result`.
Val emitLookup(Val table, int64_t size, Val index, DType result);

/// An equal expression in which interpolation reads its slopes from a table of their own.
///
///   int32(lookup(t, i + 1)) - int32(lookup(t, i))   becomes   int32(lookup(differences of t, i))
Expr withSlopeTables(const Expr& root, std::span<const std::optional<Interval>> arguments);

}  // namespace ingot
