#include "graph/seals.h"

namespace ingot {
namespace {

void joinSeal(std::optional<Seal>& seal, const Tensor& tensor) {
  if (tensor.seal()) seal = seal.value_or(Seal{}).derived(tensor.seal()->origin);
}

}  // namespace

std::optional<Seal> sealOfResult(const Expr& expr, std::span<const Tensor> arguments) {
  std::optional<Seal> seal;
  for (const Tensor& argument : arguments) joinSeal(seal, argument);
  Seal formula;
  for (const Expr& part : partsOf(expr)) {
    if (part.op() == ScalarOp::Lookup) joinSeal(seal, part.table());
    formula =
        formula.derived(part.op() == ScalarOp::Literal ? part.literal().bits() : static_cast<uint64_t>(part.op()));
  }
  return seal ? std::optional(seal->derived(formula.origin)) : std::nullopt;
}

std::optional<Seal> sealOfResult(const Node& node, std::span<const Tensor> operands) {
  if (const auto* constant = node.as<op::Constant>()) return constant->value.seal();
  if (node.as<op::Reshape>()) return operands[0].seal();
  std::optional<Seal> seal;
  for (const Tensor& operand : operands) joinSeal(seal, operand);
  if (const Expr* expr = expressionOf(node.op)) seal = sealOfResult(*expr, operands);
  if (!seal) return std::nullopt;
  seal = seal->derived(node.op.index());
  if (const auto* slice = node.as<op::Slice>()) {
    for (const int64_t start : slice->starts) seal = seal->derived(start);
  }
  const bool onlyMoves =
      node.as<op::Transpose>() || node.as<op::Slice>() || node.as<op::Broadcast>() || node.as<op::Gather>();
  if (onlyMoves && operands[0].seal()) seal->bounds = operands[0].seal()->bounds;
  return seal;
}

}  // namespace ingot
