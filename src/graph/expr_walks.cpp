#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/expr.h"
#include "support/error.h"

namespace ingot {
namespace {

void collectParts(const Expr& expr, std::unordered_set<const void*>& seen, std::vector<Expr>& parts) {
  if (!seen.insert(expr.identity()).second) return;
  for (const Expr& operand : expr.operands()) collectParts(operand, seen, parts);
  parts.push_back(expr);
}

bool sameStructure(const Expr& a, const Expr& b, std::set<std::pair<const void*, const void*>>& compared) {
  if (a.identity() == b.identity()) return true;
  if (a.op() != b.op() || a.dtype() != b.dtype()) return false;
  if (a.op() == ScalarOp::Argument) return a.argumentIndex() == b.argumentIndex();
  if (a.op() == ScalarOp::Literal) return a.literal() == b.literal();
  // A pair that differed would have ended the walk.
  if (!compared.emplace(a.identity(), b.identity()).second) return true;
  if (a.op() == ScalarOp::Lookup && a.table() != b.table()) return false;
  for (size_t i = 0; i < a.operands().size(); ++i) {
    if (!sameStructure(a.operands()[i], b.operands()[i], compared)) return false;
  }
  return true;
}

}  // namespace

std::vector<Expr> partsOf(const Expr& root) {
  std::unordered_set<const void*> seen;
  std::vector<Expr> parts;
  collectParts(root, seen, parts);
  return parts;
}

Expr transform(const Expr& root, const std::function<Expr(const Expr&)>& replace) {
  std::unordered_map<const void*, Expr> replaced;
  for (const Expr& part : partsOf(root)) {
    std::vector<Expr> operands;
    for (const Expr& operand : part.operands()) operands.push_back(replaced.at(operand.identity()));
    const Expr rebuilt = part.withOperands(operands);
    // A part may fold to one of its operands, which has been replaced already.
    const bool folded = std::ranges::count(operands, rebuilt.identity(), &Expr::identity) != 0;
    replaced.emplace(part.identity(), folded ? rebuilt : replace(rebuilt));
  }
  return replaced.at(root.identity());
}

Expr substitute(const Expr& root, std::span<const Expr> arguments) {
  return transform(root, [&](const Expr& part) {
    if (part.op() != ScalarOp::Argument) return part;
    ensure(part.argumentIndex() < std::ssize(arguments), "an argument has no replacement");
    return arguments[part.argumentIndex()];
  });
}

bool sameStructure(const Expr& a, const Expr& b) {
  std::set<std::pair<const void*, const void*>> compared;
  return sameStructure(a, b, compared);
}

}  // namespace ingot
