#include "kernels/attention/row_formula.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "kernels/loops/access.h"
#include "kernels/loops/nest.h"

namespace ingot {
namespace {

bool isTheElement(const Expr& x) { return x.op() == ScalarOp::Argument && x.argumentIndex() == 0; }

/// Whether it is the element, made at most 64 times as large.
bool isScaledElement(const Expr& x) {
  if (x.op() != ScalarOp::Mul && x.op() != ScalarOp::Div) return isTheElement(x);
  const bool isSwapped = x.op() == ScalarOp::Mul && isTheElement(x.operands()[1]);
  const Expr& scale = x.operands()[isSwapped ? 0 : 1];
  if (!isTheElement(x.operands()[isSwapped ? 1 : 0]) || scale.op() != ScalarOp::Literal) return false;
  const double size = std::abs(scale.literal().real());
  return (x.op() == ScalarOp::Mul ? size : 1 / size) <= 64;
}

/// For each part that uses the element, the condition under which it does not matter, if there is one.
class IndifferenceFinder {
 public:
  explicit IndifferenceFinder(const Expr& root) {
    for (const Expr& part : partsOf(root)) {
      if (isTheElement(part) || std::ranges::any_of(part.operands(), [&](const Expr& x) { return varies(x); }))
        conditions_.emplace(part.identity(), derive(part));
    }
  }

  std::optional<Expr> of(const Expr& part) const {
    return varies(part) ? conditions_.at(part.identity()) : truth(true);
  }
  bool needsBound() const { return needsBound_; }

 private:
  static Expr truth(bool value) { return Scalar::ofInteger(DType::Bool, value); }
  bool varies(const Expr& part) const { return conditions_.contains(part.identity()); }

  std::optional<Expr> derive(const Expr& part) {
    if (isTheElement(part)) return std::nullopt;
    const std::vector<Expr>& x = part.operands();
    if (part.op() == ScalarOp::Select && !varies(x[0])) {
      if (!of(x[1]) && !of(x[2])) return std::nullopt;
      return (x[0] & of(x[1]).value_or(truth(false))) | (~x[0] & of(x[2]).value_or(truth(false)));
    }
    for (int i = 0; part.op() == ScalarOp::Add && i < 2; ++i) {
      if (!isScaledElement(x[i]) || varies(x[1 - i])) continue;
      needsBound_ = true;
      // Half of its last place is more than 64 times `largestAbsorbed`.
      return x[1 - i] <= -0x1p100;
    }
    std::optional<Expr> all;
    for (const Expr& operand : x) {
      if (!varies(operand)) continue;
      if (!of(operand)) return std::nullopt;
      all = all ? *all & *of(operand) : of(operand);
    }
    return all;
  }

  std::unordered_map<const void*, std::optional<Expr>> conditions_;
  bool needsBound_ = false;
};

}  // namespace

void RowFormula::append(const Node& node, Value element) {
  std::vector<Expr> arguments;
  if (!node.as<op::Map>()) arguments.push_back(expr);
  for (const Value x : std::span(node.operands).subspan(ownOperandCount(node.op))) {
    if (x != element) operands.push_back({x, node.results[0].shape});
    arguments.push_back(x == element ? expr : Expr::argument(static_cast<int>(operands.size()), x.dtype()));
  }
  expr = substitute(*expressionOf(node.op), arguments);
}

std::optional<Indifference> indifferenceOf(const RowFormula& formula) {
  const IndifferenceFinder finder(formula.expr);
  const std::optional<Expr> condition = finder.of(formula.expr);
  if (!condition || formula.operands.empty()) return std::nullopt;
  return Indifference{{*condition, formula.operands}, finder.needsBound()};
}

Vals indicesOfRow(Val row, const Shape& shape) {
  Vals indices(shape.size() - 1);
  for (size_t axis = indices.size(); axis-- > 0;) {
    indices[axis] = axis == 0 ? row : remainder(row, shape[axis]);
    row = quotient(row, shape[axis]);
  }
  return indices;
}

BoundRowFormula::BoundRowFormula(const RowFormula& formula, Kernel& kernel)
    : emitter_(formula.expr, kernel), firstInput_(kernel.inputs().size()) {
  for (const auto& [value, shape] : formula.operands) {
    kernel.addInput(value);
    shapes_.push_back(shape);
  }
}

BoundRowFormula::OfRow BoundRowFormula::atRow(const KernelArguments& arguments, Val row) const {
  std::vector<std::pair<Val, int64_t>> lines;
  for (size_t i = 0; i < shapes_.size(); ++i) {
    const Operand& operand = arguments.inputs[firstInput_ + i];
    const int64_t stride = strideOf(operand, operand.layout.strides.size() - 1);
    lines.emplace_back(operand.at(indicesOfRow(row, shapes_[i])), stride);
  }
  return [this, &arguments, lines](Val x, Val column) {
    Vals values{x};
    for (const auto& [start, stride] : lines) values.push_back(loadRow(start + column * stride, {x.lanes(), stride}));
    return emitter_.emit(*x.builder, arguments, values, x.lanes());
  };
}

}  // namespace ingot
