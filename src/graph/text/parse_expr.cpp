#include <algorithm>

#include "graph/text/parsing.h"
#include "graph/text/syntax.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot::text {
namespace {

class ExprParser {
 public:
  ExprParser(Reader& reader, const ArgumentReader& readArgument) : reader_(reader), readArgument_(readArgument) {}

  Expr parseBlock() {
    reader_.expect("{");
    while (reader_.peek(1) == "=") {
      const std::string name = reader_.name();
      reader_.expect("=");
      shared_.insert_or_assign(name, parse());
      reader_.expect(";");
    }
    const Expr result = parse();
    reader_.expect("}");
    return cast(result.dtype(), result);
  }

 private:
  Expr parse(int precedence = 0) {
    // The printer adds brackets of its own.
    constexpr int maxDepth = limits::expressionDepth * 5 / 4;
    if (++depth_ > maxDepth) invalid("the expression is nested too deeply");
    Expr left = parseTerm();
    while (true) {
      const auto* const infix = std::ranges::find(infixOperators, reader_.peek(), &InfixOperator::symbol);
      if (infix == infixOperators.end() || infix->precedence < precedence) break;
      reader_.take();
      const Expr right = parse(infix->precedence + 1);
      left = infix->swapped ? Expr::apply(infix->op, {right, left}) : Expr::apply(infix->op, {left, right});
    }
    --depth_;
    return left;
  }

  Expr parseTerm() {
    if (reader_.atNumber()) return parseNumber();
    if (reader_.accept("-")) return -parse(prefixPrecedence);
    if (reader_.accept("~")) return ~parse(prefixPrecedence);
    if (reader_.accept("(")) return parseLast();
    if (reader_.peek(1) == "(") return parseCall();
    const auto shared = shared_.find(reader_.peek());
    if (shared == shared_.end()) return readArgument_(reader_);
    reader_.take();
    return shared->second;
  }

  Expr parseNumber() {
    const Scalar number = reader_.number();
    if (number.dtype() == DType::F64) return number.real();
    return number.dtype() == DType::I64 ? Expr(number.integer()) : Expr(number);
  }

  Expr parseLast() {
    Expr expr = parse();
    reader_.expect(")");
    return expr;
  }

  Expr parseCall() {
    const std::string_view name = reader_.take();
    reader_.expect("(");
    if (const std::optional<DType> dtype = dtypeNamed(name)) return cast(*dtype, parseLast());
    if (name == "bitcast") {
      const DType dtype = reader_.dtype();
      reader_.expect(",");
      return bitcast(dtype, parseLast());
    }
    if (name == "lookup") {
      const Tensor table = reader_.tensor();
      reader_.expect(",");
      return lookup(table, parseLast());
    }
    std::vector<Expr> operands;
    while (reader_.nextItem(")", operands.empty())) operands.push_back(parse());
    if (name == "clamp" && operands.size() == 3) return clamp(operands[0], operands[1], operands[2]);
    const std::optional<ScalarOp> op = scalarOpNamed(name);
    if (!op || *op < ScalarOp::Select) invalid("there is no function '{}' of {} operand(s)", name, operands.size());
    return Expr::apply(*op, std::move(operands));
  }

  Reader& reader_;
  const ArgumentReader& readArgument_;
  std::map<std::string, Expr, std::less<>> shared_;
  int depth_ = 0;
};

}  // namespace

Expr parseExpr(Reader& reader, const ArgumentReader& readArgument) {
  return ExprParser(reader, readArgument).parseBlock();
}

}  // namespace ingot::text
