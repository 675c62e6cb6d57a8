// Follows a float tensor back to the integers and constants that it is made from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/builder.h"

namespace ingot::fixed_point {

/// Argument i of `expr` is leaves[i], which broadcasts to the traced tensor. The only float leaves are constants.
struct Trace {
  Expr expr;
  GraphBuilder::Values leaves;
  /// Of the maps that `expr` stands for.
  std::vector<std::string> sources;
};

/// Goes through maps, and through movement, which it applies to the leaves. Nothing if it meets another float tensor.
std::optional<Trace> traceToIntegers(GraphBuilder& builder, Value x);

}  // namespace ingot::fixed_point
