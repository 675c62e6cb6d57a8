#include "codegen/c/expressions.h"

#include <algorithm>
#include <cmath>

#include <fmt/args.h>
#include <fmt/format.h>

#include "support/error.h"

namespace ingot::c {
namespace {

DType unsignedLike(DType dtype) { return isFloat(storedType(dtype)) ? dtype : unsignedIntegerOfSize(sizeOf(dtype)); }

bool dependsOnSign(Binary op) { return op == Binary::Div || op == Binary::Rem || op == Binary::ShiftRight; }

bool isCounter(const Term& term) { return term.kind == Term::Kind::Variable && term.operands.empty(); }

bool isLiteral(const Term& term) { return term.kind == Term::Kind::Constant; }

}  // namespace

std::string literalOf(Scalar value) {
  if (isFloat(value.dtype())) {
    const bool isSingle = value.dtype() == DType::F32;
    const std::string digits =
        isSingle ? fmt::format("{}", static_cast<float>(value.real())) : fmt::format("{}", value.real());
    return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + (isSingle ? "f" : "");
  }
  if (!isSignedInteger(value.dtype()))
    return value.bits() < 1 << 16 ? fmt::format("{}u", value.bits()) : fmt::format("{:#x}u", value.bits());
  if (sizeOf(value.dtype()) >= 4 && value == Scalar::lowest(value.dtype()))
    return fmt::format("INT{}_MIN", 8 * sizeOf(value.dtype()));
  return std::to_string(value.integer());
}

DType Expressions::variableType(const Term& term) {
  const bool keepsSign = term.kind == Term::Kind::Helper || term.kind == Term::Kind::Call || isCounter(term) ||
                         (term.kind == Term::Kind::Binary && dependsOnSign(term.binary)) ||
                         (term.kind == Term::Kind::Load && sizeOf(term.dtype) < 4);
  return keepsSign ? storedType(term.dtype) : unsignedLike(term.dtype);
}

std::string Expressions::variableTypeName(const Term& term) {
  return term.isAddress ? "uintptr_t" : cTypeOf(variableType(term));
}

const std::string& Expressions::variableOf(const Term& term) {
  const char letter = isCounter(term) ? 'i' : term.isAddress ? 'p' : 'v';
  return variables_.try_emplace(&term, fmt::format("{}{}", letter, variables_.size())).first->second;
}

bool Expressions::reads(const Term& term, const Term& variable) {
  if (term.kind == Term::Kind::Variable || term.hasVariable) return &term == &variable;
  return std::ranges::any_of(term.operands, [&](const Term* operand) { return reads(*operand, variable); });
}

Expressions::Written Expressions::as(const Term& term, DType wanted) {
  wanted = storedType(wanted);
  const bool isNamed = term.hasVariable || term.kind == Term::Kind::Variable;
  const Written written = isNamed ? Written{variableOf(term), variableType(term)} : operation(term, wanted);
  return term.isAddress ? written : withType(written, wanted);
}

Expressions::Written Expressions::withType(Written written, DType wanted) {
  if (written.dtype == wanted) return written;
  return {fmt::format("({}){}", cTypeOf(wanted), within(written, Binding::Unary)), wanted};
}

std::string Expressions::within(const Written& written, Binding loosest) {
  return written.binding > loosest ? "(" + written.text + ")" : written.text;
}

Expressions::Written Expressions::wide(const Term& term, DType wanted) {
  Written written = as(term, wanted);
  if (isLiteral(term) && !isFloat(wanted)) written.text = fmt::format("({}){}", cTypeOf(wanted), written.text);
  return written;
}

Expressions::Written Expressions::literal(Scalar value) {
  if (!isFloat(value.dtype()) || std::isfinite(value.real())) return {literalOf(value), value.dtype()};
  const DType bits = unsignedIntegerOfSize(sizeOf(value.dtype()));
  return {fmt::format("{}({})", helpers_.bitcast(bits, value.dtype()), literalOf(Scalar::ofBits(bits, value.bits()))),
          value.dtype()};
}

std::vector<std::string> Expressions::arguments(const Term& term) {
  std::vector<std::string> texts;
  for (const Term* operand : term.operands) {
    const Written written = as(*operand, operand->dtype);
    texts.push_back(term.castsOperands ? within(written, Binding::Unary) : written.text);
  }
  return texts;
}

Expressions::Written Expressions::operation(const Term& term, DType wanted) {
  const DType own = term.isAddress ? unsignedLike(term.dtype) : storedType(term.dtype);
  switch (term.kind) {
    case Term::Kind::Constant: return literal(Scalar::ofBits(wanted, term.value.bits()));
    case Term::Kind::Text: return {term.text, own};
    case Term::Kind::Binary: return binary(term);
    case Term::Kind::Compare: return compare(term);
    case Term::Kind::Convert: return convert(term, wanted);
    case Term::Kind::Offset: return offset(term);
    case Term::Kind::Select: {
      const Term& ifTrue = *term.operands[1];
      const Term& ifFalse = *term.operands[2];
      return {fmt::format("{} ? {} : {}", within(as(*term.operands[0], DType::U8), Binding::Sum),
                          within(isLiteral(ifFalse) ? wide(ifTrue, wanted) : as(ifTrue, wanted), Binding::Sum),
                          within(as(ifFalse, wanted), Binding::Sum)),
              wanted, Binding::Loose};
    }
    case Term::Kind::Helper: return {fmt::format("{}({})", term.text, fmt::join(arguments(term), ", ")), own};
    case Term::Kind::Load:
      return {fmt::format("{}({})", helpers_.load(wanted, term.isAligned), arguments(term)[0]), wanted};
    case Term::Kind::Call: {
      fmt::dynamic_format_arg_store<fmt::format_context> texts;
      for (const std::string& text : arguments(term)) texts.push_back(text);
      return {fmt::vformat(term.text, texts), own};
    }
    case Term::Kind::Variable: break;
  }
  internalError("a variable has no operation");
}

Expressions::Written Expressions::binary(const Term& term) {
  // In the order of `Binary`.
  constexpr const char* symbols[] = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"};
  const Binary op = term.binary;
  const Term& right = *term.operands[1];
  const DType dtype = variableType(term);
  const bool shifts = op == Binary::ShiftLeft || op == Binary::ShiftRight;
  const Binding binding = op <= Binary::Sub ? Binding::Sum : op <= Binary::Rem ? Binding::Product : Binding::Loose;

  Written a = shifts ? wide(*term.operands[0], dtype) : as(*term.operands[0], dtype);
  // A narrow operand becomes an `int`, which these could overflow.
  if (sizeOf(dtype) < 4 && (op == Binary::Mul || op == Binary::ShiftLeft))
    a = {"(unsigned)" + within(a, Binding::Unary), dtype};
  Written b = as(right, dtype);
  const char* symbol = symbols[static_cast<size_t>(op)];
  if (shifts) {
    const int last = 8 * sizeOf(dtype) - 1;
    b = isLiteral(right) ? Written{std::to_string(right.value.bits() & last), dtype}
                         : Written{fmt::format("{} & {}", within(b, Binding::Unary), last), dtype, Binding::Loose};
  } else if (op == Binary::Add && isLiteral(right) && isSignedInteger(right.dtype) && right.value.integer() < 0) {
    symbol = "-";
    b = literal(Scalar::ofInteger(dtype, static_cast<int64_t>(0 - right.value.bits())));
  }
  const Binding ofLeft = binding == Binding::Loose ? Binding::Unary : binding;
  const Binding ofRight = binding == Binding::Sum ? Binding::Product : Binding::Unary;
  const std::string text = fmt::format("{} {} {}", within(a, ofLeft), symbol, within(b, ofRight));
  return sizeOf(dtype) < 4 ? Written{fmt::format("({})({})", cTypeOf(dtype), text), dtype}
                           : Written{text, dtype, binding};
}

Expressions::Written Expressions::compare(const Term& term) {
  // In the order of `Comparison`.
  constexpr const char* symbols[] = {"==", "!=", "<", "<="};
  const Term& a = *term.operands[0];
  const bool orders = term.comparison == Comparison::Less || term.comparison == Comparison::LessOrEqual;
  const DType dtype = orders ? a.dtype : unsignedLike(a.dtype);
  return {fmt::format("{} {} {}", within(as(a, dtype), Binding::Sum), symbols[static_cast<size_t>(term.comparison)],
                      within(as(*term.operands[1], dtype), Binding::Sum)),
          DType::U8, Binding::Loose};
}

Expressions::Written Expressions::convert(const Term& term, DType wanted) {
  const Term& from = *term.operands[0];
  if (term.isTrivial()) return as(from, wanted);
  const bool narrows = !isFloat(storedType(term.dtype)) && !term.isAddress && sizeOf(term.dtype) <= sizeOf(from.dtype);
  const std::string operand = within(as(from, narrows ? variableType(from) : from.dtype), Binding::Unary);
  // TinyCC keeps the sign of an int8_t that is cast straight to uint16_t.
  if (from.dtype == DType::I8 && wanted == DType::U16 && !term.isAddress) wanted = DType::I16;
  return {fmt::format("({}){}", term.isAddress ? "uintptr_t" : cTypeOf(wanted), operand), wanted};
}

Expressions::Written Expressions::offset(const Term& term) {
  const DType dtype = unsignedLike(term.dtype);
  const std::string base = within(as(*term.operands[0], dtype), Binding::Sum);
  const char sign = term.number < 0 ? '-' : '+';
  const int64_t size = std::abs(term.number);
  if (term.operands.size() == 1) return {fmt::format("{} {} {}", base, sign, size), dtype, Binding::Sum};
  const Term& index = *term.operands[1];
  return {fmt::format("{} {} (uintptr_t){}{}", base, sign, within(as(index, index.dtype), Binding::Unary),
                      size == 1 ? "" : fmt::format(" * {}", size)),
          dtype, Binding::Sum};
}

}  // namespace ingot::c
