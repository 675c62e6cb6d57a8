// The integer form of each kind of layer.
#pragma once

#include <map>
#include <tuple>

#include "import/integer_sums.h"
#include "quantize/fit/plan.h"
#include "quantize/fit/rounding.h"
#include "quantize/write/formulas.h"

namespace ingot::quantizer {

/// Rounded filters, by the filter, the bits, the input's scales and the steps. Each round of a search needs them again.
using RoundedFilters =
    std::map<std::tuple<const Node*, int, std::vector<double>, std::vector<double>>, ScaledWeights::Rounded>;

/// One layer of the float graph, and what its integer form reads and writes.
struct LayerJob {
  GraphBuilder& builder;
  const Node& node;
  const Plan& plan;
  const Statistics& statistics;
  RoundedFilters& filters;
  /// Those that are constant or not real are as in the float graph.
  std::vector<Encoded> operands;
  Encoding result;

  FormulaWriter writer() const { return {builder, node.results[0].shape}; }
  /// The result's stored form, from the node's formula or else from `formula`. `computed` is an epilogue's argument 0.
  Value finish(FormulaWriter& writer, const std::optional<Expr>& computed,
               const std::optional<Expr>& formula = {}) const;
};

Value addIntegerLayer(const LayerJob& job);

// products.cpp
Value addProductWithWeights(const LayerJob& job);
Value addProductOfTensors(const LayerJob& job);

// rows.cpp
Value addSoftmax(const LayerJob& job);
Value addNormalization(const LayerJob& job);
/// softmax(operand 0) times operand 1.
Value addAttention(const LayerJob& job);

/// The node's convolution or matrix product of other factors, without an epilogue.
Value addSums(const LayerJob& job, Value input, Value filter, const Product& product);

}  // namespace ingot::quantizer
