#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "graph/text.h"
#include "graph/text/printing.h"
#include "graph/text/syntax.h"

namespace ingot {
namespace text {
namespace {

class ExprPrinter {
 public:
  ExprPrinter(std::span<const std::string> names, bool abridged) : names_(names), abridged_(abridged) {}

  std::string print(const Expr& root) {
    const std::vector<Expr> parts = partsOf(root);
    std::unordered_map<const void*, int> uses;
    for (const Expr& part : parts) {
      for (const Expr& operand : part.operands()) ++uses[operand.identity()];
    }
    std::string text;
    for (const Expr& part : parts) {
      if (uses[part.identity()] < 2 || part.operands().empty()) continue;
      const std::string name = fmt::format("t{}", shared_.size());
      text += fmt::format("{} = {}; ", name, spell(part));
      shared_[part.identity()] = name;
    }
    return text + spellTyped(root);
  }

 private:
  /// For a place where no neighbour gives a literal its type.
  std::string spellTyped(const Expr& expr) const {
    if (expr.op() != ScalarOp::Literal || expr.dtype() == DType::Bool) return spell(expr);
    return fmt::format("{}({})", nameOf(expr.dtype()), spell(expr));
  }

  /// In parentheses if it binds less tightly than `precedence`.
  std::string spell(const Expr& expr, int precedence = 0) const {
    if (const auto shared = shared_.find(expr.identity()); shared != shared_.end()) return shared->second;
    const std::vector<Expr>& x = expr.operands();
    const auto* const infix = std::ranges::find(infixOperators, expr.op(), &InfixOperator::op);
    if (infix == infixOperators.end()) return spellTerm(expr);
    const std::string text =
        fmt::format("{} {} {}", spell(x[0], infix->precedence), infix->symbol, spell(x[1], infix->precedence + 1));
    return infix->precedence < precedence ? "(" + text + ")" : text;
  }

  std::string spellTerm(const Expr& expr) const {
    const std::vector<Expr>& x = expr.operands();
    switch (expr.op()) {
      case ScalarOp::Argument: {
        const int index = expr.argumentIndex();
        return index < std::ssize(names_) ? names_[index] : fmt::format("${}", index);
      }
      case ScalarOp::Literal: return toString(expr.literal());
      case ScalarOp::Lookup: return fmt::format("lookup({}, {})", printTensor(expr.table(), abridged_), spell(x[0]));
      case ScalarOp::Cast: return fmt::format("{}({})", nameOf(expr.dtype()), spell(x[0]));
      case ScalarOp::Bitcast: return fmt::format("bitcast({}, {})", nameOf(expr.dtype()), spell(x[0]));
      case ScalarOp::Neg: return "-" + spell(x[0], prefixPrecedence);
      case ScalarOp::Not: return "~" + spell(x[0], prefixPrecedence);
      case ScalarOp::Select:
        return fmt::format("select({}, {}, {})", spell(x[0]),
                           x[2].op() == ScalarOp::Literal ? spellTyped(x[1]) : spell(x[1]), spell(x[2]));
      default: break;
    }
    const bool clamps = expr.op() == ScalarOp::Min && x[0].op() == ScalarOp::Max && !shared_.contains(x[0].identity());
    if (clamps)
      return fmt::format("clamp({}, {}, {})", spell(x[0].operands()[0]), spell(x[0].operands()[1]), spell(x[1]));
    std::vector<std::string> operands;
    for (const Expr& operand : x) operands.push_back(spell(operand));
    return fmt::format("{}({})", nameOf(expr.op()), join(operands));
  }

  std::span<const std::string> names_;
  bool abridged_;
  std::unordered_map<const void*, std::string> shared_;
};

}  // namespace

std::string join(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}

std::string printTensor(const Tensor& tensor, bool abridged) {
  constexpr int64_t mostWhenAbridged = 8;
  const int64_t count = tensor.uniformValue() ? 1 : tensor.elements();
  if (abridged && count > mostWhenAbridged) return toString(tensor.type()) + " {...}";
  std::vector<std::string> elements;
  for (int64_t position = 0; position < count; ++position) elements.push_back(toString(tensor.at(position)));
  return toString(tensor.type()) + " {" + join(elements) + "}";
}

std::string printExpr(const Expr& expr, std::span<const std::string> names, bool abridged) {
  return ExprPrinter(names, abridged).print(expr);
}

}  // namespace text

std::string toString(const Expr& expr) { return text::printExpr(expr, {}, false); }

}  // namespace ingot
