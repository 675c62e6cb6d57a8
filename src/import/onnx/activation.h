// The activation functions that are both operators and attributes of recurrent layers.
#pragma once

#include <optional>
#include <string_view>

#include "graph/expr.h"

namespace ingot::onnx {

struct Activation {
  std::string_view name;
  Expr (*formula)(const Expr& x, double alpha, double beta);
  /// Absent if the formula has no such parameter.
  std::optional<double> alpha;
  std::optional<double> beta;

  Expr operator()(const Expr& x) const { return formula(x, alpha.value_or(0), beta.value_or(0)); }
};

/// With its default parameters. Ignores case, and refuses an unknown name.
Activation activationNamed(std::string_view name);

}  // namespace ingot::onnx
