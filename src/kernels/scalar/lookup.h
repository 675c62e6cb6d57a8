#pragma once

#include <optional>
#include <span>

#include "graph/expr.h"
#include "kernels/scalar/interval.h"
#include "kernels/val.h"

namespace ingot {

/// Whether the target looks up a whole vector of bytes in such a table at once.
bool shufflesBytes(const Target& target, const TensorType& table);

/// table[clamp(index, 0, size - 1)] for each lane of the int32 `index`, cast to `result`.
Val emitLookup(Val table, int64_t size, Val index, DType result, bool isInRange);

/// An equal expression in which tables of 256 entries need no addition to make an int8 their index.
///
///   lookup(t, int32(x) + 128)                          becomes   lookup(t with its halves swapped, int32(uint8(x)))
///   lookup(t, int32(int8(clamp(x + z, l, h))) + 128)   becomes   lookup(t, clamp(x + (z + 128), l + 128, h + 128))
Expr withUnsignedIndices(const Expr& root, std::span<const std::optional<Interval>> arguments);

/// An equal expression in which interpolation reads its slopes from a table of their own.
///
///   int32(lookup(t, i + 1)) - int32(lookup(t, i))   becomes   int32(lookup(differences of t, i))
Expr withSlopeTables(const Expr& root, std::span<const std::optional<Interval>> arguments);

}  // namespace ingot
