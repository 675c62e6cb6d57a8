#include "optimize/passes/tabulate.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "graph/interpreter.h"
#include "optimize/algebra.h"
#include "optimize/formula.h"

namespace ingot::passes {
namespace {

constexpr int leastTabulatedCost = 10;

bool isByte(const Expr& part) { return part.dtype() == DType::I8 || part.dtype() == DType::U8; }

/// The expression must have its equal parts shared.
class Tabulator {
 public:
  explicit Tabulator(const Expr& expr) {
    for (const Expr& part : partsOf(expr)) {
      const auto isFixed = [&](const Expr& operand) { return fixed_.contains(operand.identity()); };
      if (part.op() != ScalarOp::Argument && std::ranges::all_of(part.operands(), isFixed))
        fixed_.insert(part.identity());
      if (const std::optional<Expr> key = findKey(part)) keys_.emplace(part.identity(), *key);
    }
  }

  Expr rewrite(const Expr& part) {
    if (const auto done = rewritten_.find(part.identity()); done != rewritten_.end()) return done->second;
    const auto key = keys_.find(part.identity());
    const bool worthIt = key != keys_.end() && savedCost(part, key->second) >= leastTabulatedCost;
    return rewritten_.emplace(part.identity(), worthIt ? tableFor(part, key->second) : rewriteOperands(part))
        .first->second;
  }

 private:
  /// The earliest 8-bit part that alone decides `part`, other than `part` itself.
  std::optional<Expr> findKey(const Expr& part) const {
    std::optional<Expr> key;
    for (const Expr& operand : part.operands()) {
      if (fixed_.contains(operand.identity())) continue;
      const auto earlier = keys_.find(operand.identity());
      if (earlier == keys_.end() && !isByte(operand)) return std::nullopt;
      const Expr& candidate = earlier == keys_.end() ? operand : earlier->second;
      if (key && key->identity() != candidate.identity()) return std::nullopt;
      key = candidate;
    }
    return key;
  }

  /// For a wide result, only what a narrower table could not save.
  static int savedCost(const Expr& root, const Expr& key) {
    int cost = 0;
    std::unordered_set<const void*> seen{key.identity()};
    for (std::vector<Expr> pending{root}; !pending.empty();) {
      const Expr part = pending.back();
      pending.pop_back();
      if (!seen.insert(part.identity()).second || (isByte(part) && !isByte(root))) continue;
      const bool leavesFloat =
          part.op() == ScalarOp::Cast && isInteger(part.dtype()) && isFloat(part.operands()[0].dtype());
      cost += leavesFloat ? leastTabulatedCost : costOf(part);
      pending.insert(pending.end(), part.operands().begin(), part.operands().end());
    }
    return cost;
  }

  Expr tableFor(const Expr& part, const Expr& key) {
    const int64_t first = Scalar::lowest(key.dtype()).integer();
    const Tensor keys =
        Tensor::generate({key.dtype(), {256}}, [&](int64_t i) { return Scalar::ofInteger(DType::I64, first + i); });
    const Tensor table = evaluate(replacePart(part, key, Expr::argument(0, key.dtype())), std::array{keys});
    const Expr index = cast(DType::I32, rewrite(key));
    return lookup(table, first == 0 ? index : index + -first);
  }

  Expr rewriteOperands(const Expr& part) {
    std::vector<Expr> operands;
    for (const Expr& operand : part.operands()) operands.push_back(rewrite(operand));
    return part.withOperands(std::move(operands));
  }

  /// The parts that depend on no argument.
  std::unordered_set<const void*> fixed_;
  std::unordered_map<const void*, Expr> keys_;
  std::unordered_map<const void*, Expr> rewritten_;
};

}  // namespace

Graph tabulate(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!expressionOf(node.op)) return {};
    Formula formula = Formula::of(node);
    const Expr before = simplify(formula.expr);
    formula.expr = Tabulator(before).rewrite(before);
    return formula.expr.identity() == before.identity() ? Value() : withFormula(rewriter, node, formula);
  });
}

}  // namespace ingot::passes
