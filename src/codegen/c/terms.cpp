#include "codegen/c/terms.h"

#include "support/error.h"

namespace ingot::c {
namespace {

/// Wrapping is left to `Scalar::ofInteger`. What the machine leaves undefined is 0.
uint64_t fold(Binary op, Scalar left, Scalar right) {
  const bool isSigned = isSignedInteger(left.dtype());
  const uint64_t a = left.integer();
  const uint64_t b = right.integer();
  const uint64_t places = b & (8 * sizeOf(left.dtype()) - 1);
  switch (op) {
    case Binary::Add: return a + b;
    case Binary::Sub: return a - b;
    case Binary::Mul: return a * b;
    case Binary::Div:
      return b == 0 ? 0 : !isSigned ? a / b : b == ~uint64_t{0} ? 0 - a : left.integer() / right.integer();
    case Binary::Rem: return b == 0 ? 0 : !isSigned ? a % b : b == ~uint64_t{0} ? 0 : left.integer() % right.integer();
    case Binary::And: return a & b;
    case Binary::Or: return a | b;
    case Binary::Xor: return a ^ b;
    case Binary::ShiftLeft: return a << places;
    case Binary::ShiftRight: return isSigned ? left.integer() >> places : a >> places;
  }
  internalError("an unknown operation");
}

bool holds(Comparison op, Scalar a, Scalar b) {
  const bool isLess = isSignedInteger(a.dtype()) ? a.integer() < b.integer() : a.bits() < b.bits();
  if (op == Comparison::Equal || op == Comparison::NotEqual) return (a == b) == (op == Comparison::Equal);
  return isLess || (op == Comparison::LessOrEqual && a == b);
}

bool isCommutative(Binary op) {
  return op == Binary::Add || op == Binary::Mul || (op >= Binary::And && op <= Binary::Xor);
}

/// What the operation gives if it gives an operand, whatever `a` is.
Term* withoutOperation(Binary op, Term* a, Term* b) {
  const std::optional<int64_t> known = knownValue(*b);
  const bool isAllOnes = known && b->value == Scalar::ofInteger(b->dtype, -1);
  if (op == Binary::And || op == Binary::Or) {
    if (known == 0 || isAllOnes) return isAllOnes == (op == Binary::And) ? a : b;
    return a == b ? a : nullptr;
  }
  if (op == Binary::Mul && known == 0) return b;
  return op != Binary::Rem && known == (op == Binary::Mul || op == Binary::Div ? 1 : 0) ? a : nullptr;
}

}  // namespace

std::optional<int64_t> knownValue(const Term& term) {
  return term.kind == Term::Kind::Constant && !isFloat(term.dtype) ? std::optional(term.value.integer()) : std::nullopt;
}

Term* Terms::constant(Scalar value) {
  Term*& known = constants_[{value.dtype(), value.bits()}];
  if (!known) known = &terms_.emplace_back(Term{.dtype = value.dtype(), .value = value});
  return known;
}

Term* Terms::text(std::string text, DType dtype, bool isAddress) {
  return &terms_.emplace_back(Term{.kind = Term::Kind::Text,
                                   .dtype = isAddress ? indexType_ : dtype,
                                   .isAddress = isAddress,
                                   .text = std::move(text)});
}

Term* Terms::variable(const Term& like) {
  return &terms_.emplace_back(Term{Term::Kind::Variable, like.dtype, like.isAddress});
}

Term* Terms::define(Term term) {
  Term* made = &terms_.emplace_back(std::move(term));
  if (!made->isTrivial()) add({Statement::Kind::Define, {made}});
  return made;
}

Term* Terms::shared(Term term) {
  Key key{term.kind, term.dtype, term.isAddress, term.operands, term.binary, term.comparison, term.number, term.text};
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.known.find(key); found != scope.known.end()) return found->second;
  }
  return scopes_.back().known[std::move(key)] = define(std::move(term));
}

Term* Terms::binary(Binary op, Term* a, Term* b) {
  const DType dtype = a->dtype;
  if (dtype == DType::Bool && op <= Binary::Mul) op = op == Binary::Mul ? Binary::And : Binary::Xor;
  if (knownValue(*a) && knownValue(*b))
    return constant(Scalar::ofInteger(dtype, static_cast<int64_t>(fold(op, a->value, b->value))));
  if (knownValue(*a) && isCommutative(op)) std::swap(a, b);
  if (Term* same = isFloat(dtype) ? nullptr : withoutOperation(op, a, b)) return same;
  if (op == Binary::Sub && knownValue(*b))
    return binary(Binary::Add, a, binary(op, constant(Scalar::ofInteger(dtype, 0)), b));
  if (op == Binary::Add && knownValue(*b) && a->kind == Term::Kind::Binary && a->binary == op &&
      knownValue(*a->operands[1]))
    return binary(op, a->operands[0], binary(op, a->operands[1], b));
  ensure(!isFloat(dtype) || (op <= Binary::Div && dtype != DType::F16), "C has no such operation on floats");
  return shared({.kind = Term::Kind::Binary, .dtype = dtype, .operands = {a, b}, .binary = op});
}

Term* Terms::compare(Comparison op, Term* a, Term* b) {
  const auto answer = [&](bool value) { return constant(Scalar::ofInteger(DType::Bool, value)); };
  if (!isFloat(a->dtype)) {
    // Compilers warn of a comparison whose answer is the same for every value.
    const auto extreme = [](const Term* x, bool highest) {
      return knownValue(*x) ? x->value : highest ? Scalar::highest(x->dtype) : Scalar::lowest(x->dtype);
    };
    const bool orders = op == Comparison::Less || op == Comparison::LessOrEqual;
    const bool atBest = holds(op, extreme(a, false), extreme(b, true));
    if (a == b) return answer(op == Comparison::Equal || op == Comparison::LessOrEqual);
    if (knownValue(*a) && knownValue(*b)) return answer(atBest);
    if (orders && !a->isAddress && atBest == holds(op, extreme(a, true), extreme(b, false))) return answer(atBest);
  }
  return shared({.kind = Term::Kind::Compare, .dtype = DType::Bool, .operands = {a, b}, .comparison = op});
}

Term* Terms::select(Term* condition, Term* ifTrue, Term* ifFalse) {
  if (const std::optional<int64_t> known = knownValue(*condition)) return *known ? ifTrue : ifFalse;
  if (ifTrue == ifFalse) return ifTrue;
  return shared({Term::Kind::Select, ifTrue->dtype, ifTrue->isAddress, {condition, ifTrue, ifFalse}});
}

Term* Terms::convert(Term* x, DType dtype) {
  if (x->dtype == dtype && !x->isAddress) return x;
  ensure(x->dtype != DType::F16 && dtype != DType::F16, "C has no float16");
  if (dtype == DType::Bool) return compare(Comparison::NotEqual, x, constant(Scalar::ofInteger(x->dtype, 0)));
  if (x->kind == Term::Kind::Constant) return constant(x->value.to(dtype));
  // C leaves the cast of a float undefined unless it fits, and some are made before it is known whether they are
  // needed.
  if (isFloat(x->dtype) && !isFloat(dtype)) return helper(helpers_.saturatingCast(x->dtype, dtype), dtype, {x});
  if (x->kind == Term::Kind::Convert && x->isTrivial() && isInteger(dtype) && sizeOf(dtype) <= sizeOf(x->dtype))
    return convert(x->operands[0], dtype);
  return shared({Term::Kind::Convert, dtype, false, {x}});
}

Term* Terms::bitcast(Term* x, DType dtype) {
  if (x->dtype == dtype) return x;
  if (x->kind == Term::Kind::Constant) return constant(Scalar::ofBits(dtype, x->value.bits()));
  if (isFloat(storedType(x->dtype)) || isFloat(storedType(dtype)))
    return helper(helpers_.bitcast(x->dtype, dtype), dtype, {x});
  return isInteger(x->dtype) && isInteger(dtype) ? convert(x, dtype) : shared({Term::Kind::Convert, dtype, false, {x}});
}

Term* Terms::toAddress(Term* index) { return shared({Term::Kind::Convert, indexType_, true, {index}}); }

Term* Terms::offset(Term* address, Term* index, int64_t scale) {
  if (const std::optional<int64_t> known = knownValue(*index)) return offset(address, *known * scale);
  // Constants go last, so that neighbouring addresses share the rest.
  if (address->kind == Term::Kind::Offset && address->isTrivial())
    return offset(offset(address->operands[0], index, scale), address->number);
  constexpr int64_t smallEnough = 1 << 14;
  const std::optional<int64_t> right =
      index->kind == Term::Kind::Binary ? knownValue(*index->operands[1]) : std::nullopt;
  if (right && std::abs(*right) < smallEnough && std::abs(scale) < smallEnough) {
    if (index->binary == Binary::Add) return offset(offset(address, index->operands[0], scale), *right * scale);
    if (index->binary == Binary::Mul) return offset(address, index->operands[0], *right * scale);
  }
  return shared({.kind = Term::Kind::Offset,
                 .dtype = indexType_,
                 .isAddress = true,
                 .operands = {address, index},
                 .number = scale});
}

Term* Terms::offset(Term* address, int64_t bytes) {
  if (address->kind == Term::Kind::Offset && address->isTrivial())
    return offset(address->operands[0], address->number + bytes);
  if (bytes == 0) return address;
  return shared(
      {.kind = Term::Kind::Offset, .dtype = indexType_, .isAddress = true, .operands = {address}, .number = bytes});
}

Term* Terms::helper(std::string name, DType result, std::vector<Term*> operands) {
  return shared(
      {.kind = Term::Kind::Helper, .dtype = result, .operands = std::move(operands), .text = std::move(name)});
}

Term* Terms::load(Term* address, DType dtype, bool isAligned) {
  return define({.kind = Term::Kind::Load, .dtype = dtype, .operands = {address}, .isAligned = isAligned});
}

Term* Terms::call(Term call) {
  call.kind = Term::Kind::Call;
  return define(std::move(call));
}

void Terms::add(Statement statement) { scopes_.back().block.push_back(std::move(statement)); }

Block Terms::inBlock(const std::function<void()>& write) {
  scopes_.emplace_back();
  write();
  Block block = std::move(scopes_.back().block);
  scopes_.pop_back();
  return block;
}

}  // namespace ingot::c
