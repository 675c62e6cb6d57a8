#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "graph/expr.h"

namespace ingot {

/// Bounds on an integer, both included.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;

  int64_t magnitude() const { return std::max(-low, high); }
  bool within(Interval outer) const { return low >= outer.low && high <= outer.high; }
  bool operator==(const Interval&) const = default;
};

// Only integers of up to 32 bits have bounds, so arithmetic on bounds cannot overflow.

std::optional<Interval> boundsOf(DType dtype);
/// Those of a sealed tensor hold for any training.
std::optional<Interval> boundsOf(const Tensor& tensor);
std::optional<Interval> boundsOf(const Expr& expr, std::span<const std::optional<Interval>> arguments);

}  // namespace ingot
