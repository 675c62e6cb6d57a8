// The slack of scalar expressions; see slack.h.
#pragma once

#include <optional>
#include <span>

#include "graph/expr.h"

namespace ingot {

/// A float64. Nothing stands for 0 at every element.
using Slack = std::optional<Expr>;

/// The share of its result by which one inexact operation may be off.
double shareOfOneOperation(DType dtype, double tolerance);

/// How far `bound` lies from `value`, as a float64; infinite if only one of them is finite, or only one NaN.
Expr distanceBetween(const Expr& bound, const Expr& value);

/// `arguments` has the slack of each argument of `expr`.
Slack slackOf(const Expr& expr, std::span<const Slack> arguments, double tolerance);

}  // namespace ingot
