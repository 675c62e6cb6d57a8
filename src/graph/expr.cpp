#include "graph/expr.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/interpreter.h"
#include "graph/scalar_op_table.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {

struct Expr::Term {
  ScalarOp op;
  DType dtype;
  std::vector<Expr> operands;
  int argumentIndex = 0;
  Scalar literal;
  std::optional<Tensor> table;
  /// A bare number, or a choice between bare numbers: its type is still open.
  bool bare = false;
  bool invariant = false;
  int depth = 0;
};

namespace {

bool isLiteral(const Expr& expr) { return expr.op() == ScalarOp::Literal; }

/// An integer may be written in its signed or its unsigned form.
bool suits(Scalar number, DType dtype) {
  if (isFloat(dtype)) return true;
  if (isFloat(number.dtype()) && number.to(dtype).real() != number.real()) return false;
  const int64_t value = number.integer();
  if (dtype == DType::Bool) return value == 0 || value == 1;
  const int bits = 8 * sizeOf(dtype);
  return bits == 64 || (value >= -(int64_t{1} << (bits - 1)) && value < int64_t{1} << bits);
}

}  // namespace

Expr Expr::make(Term term) {
  for (const Expr& operand : term.operands) term.depth = std::max(term.depth, operand.term_->depth + 1);
  if (term.depth > limits::expressionDepth)
    overLimit("an expression is nested more than {} deep", limits::expressionDepth);
  return Expr(std::make_shared<const Term>(std::move(term)));
}

Expr::Expr(Scalar literal) : Expr(make({.op = ScalarOp::Literal, .dtype = literal.dtype(), .literal = literal})) {}

Expr Expr::bare(Scalar number) {
  return make({.op = ScalarOp::Literal, .dtype = number.dtype(), .literal = number, .bare = true});
}

Expr Expr::invariant(Scalar literal) {
  return make({.op = ScalarOp::Literal, .dtype = literal.dtype(), .literal = literal, .invariant = true});
}

Expr Expr::sealedLiteral(Tensor value) {
  ensure(value.seal() && value.elements() == 1, "the tensor is no sealed scalar");
  return lookup(std::move(value), 0);
}

Expr Expr::argument(int index, DType dtype) {
  ensure(index >= 0, "an argument's index is negative");
  return make({.op = ScalarOp::Argument, .dtype = dtype, .argumentIndex = index});
}

Expr Expr::typed(DType dtype) const {
  if (!term_->bare) return *this;
  if (!isLiteral(*this)) return select(operands()[0], operands()[1].typed(dtype), operands()[2].typed(dtype));
  if (!suits(literal(), dtype)) invalid("the number {} does not fit {}", toString(literal()), nameOf(dtype));
  return literal().to(dtype);
}

Expr Expr::apply(ScalarOp op, std::vector<Expr> operands) {
  ensure(op >= ScalarOp::Select, "this operation has a function of its own");
  const ScalarOpFacts& facts = factsOf(op);
  if (std::ssize(operands) != facts.operands) {
    invalid("{} takes {} operands, not {}", facts.name, facts.operands, operands.size());
  }
  const bool chooses = op == ScalarOp::Select;
  if (chooses) operands[0] = operands[0].typed(DType::Bool);
  if (chooses && operands[0].dtype() != DType::Bool)
    invalid("select takes a bool, not {}", nameOf(operands[0].dtype()));

  const std::span<Expr> values = std::span(operands).subspan(chooses ? 1 : 0);
  const auto firstTyped = std::ranges::find_if(values, [](const Expr& value) { return !value.term_->bare; });
  const bool open = firstTyped == values.end() && facts.domain != Domain::Int32;
  DType dtype = firstTyped != values.end() ? firstTyped->dtype() : DType::I32;
  if (open) {
    const bool real = std::ranges::any_of(values, [](const Expr& value) { return isFloat(value.dtype()); });
    dtype = real || facts.domain == Domain::Floats ? DType::F64 : DType::I64;
  }
  for (Expr& value : values) {
    value = open && chooses && isLiteral(value) ? bare(value.literal().to(dtype)) : value.typed(dtype);
    if (value.dtype() != dtype) invalid("{} cannot mix {} and {}", facts.name, nameOf(dtype), nameOf(value.dtype()));
  }
  if (!contains(facts.domain, dtype)) invalid("{} does not take {}", facts.name, nameOf(dtype));

  if (chooses && isLiteral(operands[0])) return operands[operands[0].literal().bits() ? 1 : 2];
  if (std::ranges::all_of(operands, isLiteral)) {
    std::vector<Scalar> literals;
    for (const Expr& operand : operands) literals.push_back(operand.literal());
    const Scalar result = evaluate(op, literals);
    return open && !isComparison(op) ? bare(result) : Expr(result);
  }
  return make({.op = op,
               .dtype = isComparison(op) ? DType::Bool : dtype,
               .operands = std::move(operands),
               .bare = open && chooses});
}

ScalarOp Expr::op() const { return term_->op; }
DType Expr::dtype() const { return term_->dtype; }
const std::vector<Expr>& Expr::operands() const { return term_->operands; }
bool Expr::isInvariant() const { return term_->invariant; }
bool Expr::isSealedLiteral() const { return op() == ScalarOp::Lookup && table().seal() && table().elements() == 1; }

int Expr::argumentIndex() const {
  ensure(op() == ScalarOp::Argument, "the expression is not an argument");
  return term_->argumentIndex;
}

Scalar Expr::literal() const {
  ensure(op() == ScalarOp::Literal, "the expression is not a literal");
  return term_->literal;
}

const Tensor& Expr::table() const {
  ensure(op() == ScalarOp::Lookup, "the expression is not a lookup");
  return *term_->table;
}

Expr Expr::withOperands(std::vector<Expr> operands) const {
  ensure(operands.size() == this->operands().size(), "an operation got another number of operands");
  if (std::ranges::equal(operands, this->operands(), {}, &Expr::identity, &Expr::identity)) return *this;
  switch (op()) {
    case ScalarOp::Lookup: return lookup(table(), operands[0]);
    case ScalarOp::Cast: return cast(dtype(), operands[0]);
    case ScalarOp::Bitcast: return bitcast(dtype(), operands[0]);
    default: return apply(op(), std::move(operands));
  }
}

Expr lookup(Tensor table, Expr index) {
  index = index.typed(DType::I32);
  if (index.dtype() != DType::I32) invalid("lookup takes an int32 index, not {}", nameOf(index.dtype()));
  if (table.elements() == 0) invalid("lookup's table is empty");
  if (isLiteral(index) && !table.seal())
    return table.at(std::clamp<int64_t>(index.literal().integer(), 0, table.elements() - 1));
  return Expr::make({.op = ScalarOp::Lookup,
                     .dtype = table.dtype(),
                     .operands = {index},
                     .table = table.reshaped({table.elements()})});
}

Expr cast(DType dtype, Expr x) {
  if (isLiteral(x)) return x.literal().to(dtype);
  if (x.term_->bare) return select(x.operands()[0], cast(dtype, x.operands()[1]), cast(dtype, x.operands()[2]));
  if (x.dtype() == dtype) return x;
  return Expr::make({.op = ScalarOp::Cast, .dtype = dtype, .operands = {x}});
}

Expr bitcast(DType dtype, Expr x) {
  x = x.typed(x.dtype());
  if (x.dtype() == dtype) return x;
  if (sizeOf(dtype) != sizeOf(x.dtype()) || dtype == DType::Bool || x.dtype() == DType::Bool) {
    invalid("cannot bitcast {} to {}", nameOf(x.dtype()), nameOf(dtype));
  }
  if (isLiteral(x)) return Scalar::ofBits(dtype, x.literal().bits());
  return Expr::make({.op = ScalarOp::Bitcast, .dtype = dtype, .operands = {x}});
}

}  // namespace ingot
