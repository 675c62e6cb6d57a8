#pragma once

#include <optional>
#include <vector>

#include "graph/value_range.h"
#include "quantize/encoding.h"

namespace ingot::quantizer {

/// A product's epilogue as rest(acc * factors + biases).
struct SumForm {
  explicit SumForm(const Node& product);
  /// Whether `rest` is a function of the sum alone, which needs no table.
  bool isArithmeticOfSum() const;
  /// Whether it is such a function f that needs a table, with f(x) = max(x, 0) + f(-|x|), as SiLU and GELU are. The
  /// table can then be short, however large x gets.
  bool isSmoothRelu() const;
  bool isHardSwish() const;

  PerChannel factors{{1}};
  PerChannel biases{{0}};
  /// Its argument 0 is the scaled and biased sum.
  Expr rest;
  /// If `rest` only adds these operands of the node and then clamps, as most layers do, the limits.
  std::optional<ValueRange> limits;
  std::vector<size_t> residuals;
};

}  // namespace ingot::quantizer
