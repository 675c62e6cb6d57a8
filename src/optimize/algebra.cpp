#include "optimize/algebra.h"

#include <cmath>
#include <map>
#include <optional>
#include <tuple>

namespace ingot::passes {
namespace {

using enum ScalarOp;

bool isLiteral(const Expr& expr, Scalar value) { return expr.op() == Literal && expr.literal() == value; }

/// The `e` for which op(x, e) is x.
std::optional<Scalar> rightIdentityOf(ScalarOp op, DType dtype) {
  switch (op) {
    case Add: return Scalar::ofReal(dtype, -0.0);
    case Sub:
    case Or:
    case Xor:
    case ShiftLeft:
    case ShiftRight: return Scalar::ofBits(dtype, 0);
    case Mul:
    case Div:
    case Pow: return Scalar::ofInteger(dtype, 1);
    case And: return Scalar::ofInteger(dtype, -1);
    case Min: return Scalar::highest(dtype);
    case Max: return Scalar::lowest(dtype);
    default: return std::nullopt;
  }
}

bool commutes(ScalarOp op) {
  return op == Add || op == Mul || op == Min || op == Max || op == And || op == Or || op == Xor;
}

/// Whether every value of `from` is one of `to`.
bool holds(DType to, DType from) {
  if (from == DType::Bool) return true;
  if (sizeOf(to) <= sizeOf(from)) return false;
  return isFloat(to) || (!isFloat(from) && (isSignedInteger(to) || isUnsignedInteger(from)));
}

Expr simplifyCast(const Expr& part) {
  const Expr& middle = part.operands()[0];
  if (middle.op() != Cast) return part;
  const Expr& x = middle.operands()[0];
  // A float saturates on its way to an integer, where an integer wraps.
  const bool convertsAlike =
      isFloat(x.dtype()) == isFloat(middle.dtype()) || x.dtype() == part.dtype() || holds(part.dtype(), x.dtype());
  return holds(middle.dtype(), x.dtype()) && convertsAlike ? cast(part.dtype(), x) : part;
}

Expr simplifyPower(const Expr& part) {
  const Expr& x = part.operands()[0];
  if (part.operands()[1].op() != Literal || x.dtype() == DType::F16) return part;
  const double exponent = part.operands()[1].literal().real();
  const Expr square = x * x;
  if (exponent == 2) return square;
  if (exponent == 3) return square * x;
  if (exponent == 4) return square * square;
  if (exponent == -1) return 1 / x;
  if (std::fabs(exponent) != 0.5) return part;
  // Unlike sqrt, pow gives +0 for -0 and +inf for -inf.
  const Expr root = select(equal(x, Scalar::lowest(x.dtype())), Scalar::highest(x.dtype()), abs(sqrt(x)));
  return exponent > 0 ? root : 1 / root;
}

Expr simplifySelect(const Expr& part) {
  const std::vector<Expr>& x = part.operands();
  if (x[1].identity() == x[2].identity()) return x[1];
  if (x[0].op() == Not) return select(x[0].operands()[0], x[2], x[1]);
  const bool isCondition =
      isLiteral(x[1], Scalar::highest(DType::Bool)) && isLiteral(x[2], Scalar::lowest(DType::Bool));
  return isCondition ? x[0] : part;
}

Expr simplifyBinary(const Expr& part) {
  const ScalarOp op = part.op();
  const Expr& a = part.operands()[0];
  const Expr& b = part.operands()[1];
  if (const std::optional<Scalar> identity = rightIdentityOf(op, part.dtype())) {
    if (isLiteral(b, *identity)) return a;
    if (commutes(op) && isLiteral(a, *identity)) return b;
  }
  const Scalar zero = Scalar::ofBits(part.dtype(), 0);
  if ((op == Mul || op == And) && !isFloat(part.dtype()) && (isLiteral(a, zero) || isLiteral(b, zero))) return zero;
  if ((op == Min || op == Max) && a.op() == op && a.operands()[1].op() == Literal && b.op() == Literal) {
    return Expr::apply(op, {a.operands()[0], Expr::apply(op, {a.operands()[1], b})});
  }
  return op == Pow ? simplifyPower(part) : part;
}

Expr simplifyPart(const Expr& part) {
  const std::vector<Expr>& x = part.operands();
  if (part.op() == Cast) return simplifyCast(part);
  if (part.op() == Select) return simplifySelect(part);
  if (part.op() == Bitcast && x[0].op() == Bitcast) return bitcast(part.dtype(), x[0].operands()[0]);
  if ((part.op() == Neg || part.op() == Not) && x[0].op() == part.op()) return x[0].operands()[0];
  return x.size() == 2 ? simplifyBinary(part) : part;
}

Expr shareEqualParts(const Expr& expr) {
  using Key = std::tuple<ScalarOp, DType, uint64_t, std::vector<const void*>>;
  std::map<Key, std::vector<Expr>> seen;
  return transform(expr, [&](const Expr& part) {
    uint64_t detail = part.op() == Literal ? part.literal().bits() : 0;
    if (part.op() == Argument) detail = part.argumentIndex();
    std::vector<const void*> operands;
    for (const Expr& operand : part.operands()) operands.push_back(operand.identity());
    std::vector<Expr>& similar = seen[{part.op(), part.dtype(), detail, operands}];
    for (const Expr& earlier : similar) {
      if (part.op() != Lookup || earlier.table() == part.table()) return earlier;
    }
    return similar.emplace_back(part);
  });
}

}  // namespace

Expr simplify(const Expr& expr) { return shareEqualParts(transform(shareEqualParts(expr), simplifyPart)); }

}  // namespace ingot::passes
