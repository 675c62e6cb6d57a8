#include "graph/oracle.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/builder.h"
#include "graph/slack.h"

namespace ingot {

std::optional<int64_t> Expectation::firstMismatch(const Tensor& actual) const {
  for (int64_t i = 0, count = value.elements(); i < count; ++i) {
    if (actual.at(i) == value.at(i)) continue;
    if (!slack) return i;
    const double got = actual.at(i).real();
    const double wanted = value.at(i).real();
    if (isInteger(value.dtype())) {
      // Two 64-bit integers may be the same double.
      if (std::max(std::abs(got - wanted), 1.0) > std::ceil(slack->at(i).real())) return i;
      continue;
    }
    // Denormals may be flushed.
    const double allowed = slack->at(i).real() + std::numeric_limits<float>::min();
    const bool close = std::abs(got - wanted) <= allowed || std::isinf(allowed);
    if (!close && !(std::isnan(got) && std::isnan(wanted))) return i;
  }
  return std::nullopt;
}

Oracle::Oracle(const Graph& graph, double tolerance) : graph_(withSlack(graph, tolerance)) {}

std::vector<Expectation> Oracle::run(std::span<const Tensor> inputs) {
  const std::vector<Tensor> outputs = interpreter_.run(inputs);
  std::vector<Expectation> expectations;
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    Expectation& expectation = expectations.emplace_back(Expectation{*output});
    if (output->dtype() != DType::Bool) expectation.slack = *++output;
  }
  return expectations;
}

std::vector<Expectation> expectationsOf(const Node& node, std::span<const Tensor> operands, double tolerance) {
  GraphBuilder builder;
  GraphBuilder::Values constants;
  for (const Tensor& operand : operands) constants.push_back(builder.constant(operand));
  for (const Value result : builder.add(node.op, constants).allResults()) builder.addOutput("", result);
  return Oracle(std::move(builder).finish(), tolerance).run({});
}

}  // namespace ingot
