#include "kernels/estimate.h"

#include <algorithm>

#include "kernels/loops/effort.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Some simple instructions for each register of a tensor, in a loop that is unrolled four times.
double cyclesOfPass(const TensorType& type, Work work, const Target& target) {
  const int lanes = effortOf(type.dtype, 0, {target}).lanes;
  work.simple += 0.25;
  work.branches = 0.25;
  work.onVectors = lanes > 1;
  return cyclesOf(work, target.core()) * static_cast<double>(type.elements()) / lanes;
}

/// A tensor that outgrows the caches comes from memory.
double cyclesToReach(const TensorType& type, const Core& core) {
  return core.caches && type.bytes() > core.caches->secondLevelBytes ? cyclesToFetch(type.bytes(), core) / 2 : 0;
}

/// How often each element of the first operand is loaded and combined with others.
double passesOverInput(const Node& node) {
  if (const auto* pooling = node.as<op::ReduceWindow>()) {
    double passes = 1;
    for (const WindowAxis& axis : pooling->window) passes *= static_cast<double>(axis.size) / axis.stride;
    return passes;
  }
  return node.as<op::Softmax>() || node.as<op::Normalize>() ? 3 : node.as<op::TopK>() ? 2 : 1;
}

}  // namespace

double cyclesPerElement(const Expr& formula, const Target& target) {
  const Effort effort = effortOf(formula, {target});
  const Work work{.simple = static_cast<double>(effort.cost), .onVectors = effort.lanes > 1};
  return cyclesOf(work, target.core()) / effort.lanes;
}

double cyclesToMove(const TensorType& type, const Target& target) {
  const TensorType words{DType::I32, {ceilDiv(type.bytes(), 4)}};
  return cyclesOfPass(words, {.loads = 1, .stores = 1}, target) + 2 * cyclesToReach(type, target.core());
}

double estimateCycles(const Node& node, const Target& target) {
  const TensorType& result = node.results[0];
  if (node.as<op::Gather>() || node.as<op::Scatter>()) return cyclesToMove(result, target);
  double cycles = cyclesOfPass(result, {.stores = 1}, target) + cyclesToReach(result, target.core());
  for (const Value x : node.operands) {
    cycles += cyclesOfPass(x.type(), {.loads = 1}, target) + cyclesToReach(x.type(), target.core());
  }
  const auto* map = node.as<op::Map>();
  if (!map && !node.operands.empty()) {
    const TensorType& input = node.operands[0].type();
    const double passes = passesOverInput(node);
    cycles += cyclesOfPass(input, {.simple = passes * (1 + softFloatCycles(input.dtype, target)), .loads = passes - 1},
                           target);
  }
  const auto cyclesOfFormula = [&](const Expr& formula) {
    return cyclesPerElement(formula, target) * result.elements();
  };
  if (map) return cycles + cyclesOfFormula(map->body);
  if (node.as<op::Softmax>())
    return cycles + cyclesOfFormula(Expr::apply(ScalarOp::Exp, {Expr::argument(0, result.dtype)}));
  const Expr* epilogue = epilogueOf(node.op);
  return epilogue ? cycles + cyclesOfFormula(*epilogue) : cycles;
}

}  // namespace ingot
