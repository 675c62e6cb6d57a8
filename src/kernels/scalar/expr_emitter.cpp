#include "kernels/scalar/expr_emitter.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "kernels/lanes.h"
#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/integer_ops.h"
#include "kernels/scalar/lookup.h"
#include "kernels/scalar/saturation.h"
#include "kernels/scalar/scalar_op.h"

namespace ingot {
namespace {

/// Null unless the `Min` or `Max` is that of a float and a number.
Val limitByLiteral(const Expr& part, const Vals& operands) {
  if (part.dtype() != DType::F32 && part.dtype() != DType::F64) return {};
  const size_t side = part.operands()[0].op() == ScalarOp::Literal ? 0 : 1;
  const Expr& limit = part.operands()[side];
  if (limit.op() != ScalarOp::Literal || std::isnan(limit.literal().real())) return {};
  return (part.op() == ScalarOp::Min ? floatAtMost : floatAtLeast)(operands[1 - side], limit.literal().real());
}

/// Null unless the power is one that a multiplication or two, or a division, gives.
Val smallPower(Val base, const Expr& exponent) {
  if (exponent.op() != ScalarOp::Literal || base.dtype() == DType::F16) return {};
  const double power = exponent.literal().real();
  if (power == 1) return base;
  if (power == 2) return base * base;
  if (power == 3) return base * base * base;
  return power == -1 ? like(base, 1) / base : Val{};
}

/// Null unless it is int64(x << places) * literal on a 32-bit core. LLVM would move the shift into the literal, which
/// then no longer fits one signed long multiply.
Val longProductWithLiteral(const Expr& part, const std::function<Val(const Expr&)>& valueOf) {
  if (!hasLiteralOperand(part, ScalarOp::Mul) || part.dtype() != DType::I64) return {};
  const Expr& widened = part.operands()[0];
  if (widened.op() != ScalarOp::Cast || widened.operands()[0].op() != ScalarOp::ShiftLeft) return {};
  const Val shifted = valueOf(widened.operands()[0]);
  if (shifted.type != ValType{DType::I32} || shifted.builder->target().indexType != DType::I32) return {};
  return convert(shifted.builder->opaque(shifted), DType::I64) * valueOf(part.operands()[1]);
}

bool widensByte(const Expr& part) {
  return part.op() == ScalarOp::Cast && part.dtype() == DType::I32 && part.operands()[0].op() == ScalarOp::Argument &&
         sizeOf(part.operands()[0].dtype()) == 1;
}

}  // namespace

int registersAtOnce(const Expr& expr, const Target& target) {
  const auto wantsCompany = [&](const Expr& part) {
    if (part.op() == ScalarOp::Lookup) return shufflesBytes(target, part.table().type());
    return part.op() >= ScalarOp::Exp && part.op() < ScalarOp::Tan && part.dtype() == DType::F32;
  };
  const bool isLarge = !target.core().inOrder && target.lanes(DType::F32) > 1;
  return isLarge && std::ranges::any_of(partsOf(expr), wantsCompany) ? 4 : 1;
}

ExprEmitter::ExprEmitter(Expr expr, Kernel& kernel) : expr_(std::move(expr)) {
  for (const Expr& part : partsOf(expr_)) {
    if (part.op() == ScalarOp::Argument) {
      argumentBounds_.resize(std::max<size_t>(argumentBounds_.size(), part.argumentIndex() + 1));
    }
  }
  expr_ = withSlopeTables(expr_, argumentBounds_);
  for (const Expr& part : partsOf(expr_)) {
    if (part.op() != ScalarOp::Lookup || part.isSealedLiteral()) continue;
    if (std::ranges::none_of(tableInputs_, [&](const auto& entry) { return entry.first == part.table(); })) {
      tableInputs_.emplace_back(part.table(), kernel.addInput(part.table(), LayoutNeed::Dense));
    }
  }
  addSealedLiterals(kernel);
}

void ExprEmitter::addSealedLiterals(Kernel& kernel) {
  for (const Expr& part : partsOf(expr_)) {
    if (!part.isSealedLiteral()) continue;
    std::vector<Tensor>& known = sealedLiterals_[part.dtype()];
    if (std::ranges::count(known, part.table()) == 0) known.push_back(part.table());
  }
  for (const auto& [dtype, literals] : sealedLiterals_) {
    Seal seal;
    for (const Tensor& literal : literals) seal = seal.derived(literal.seal()->origin);
    const Tensor all = Tensor::generate({dtype, {std::ssize(literals)}}, [&](int64_t i) { return literals[i].at(0); });
    literalInputs_[dtype] = kernel.addInput(all.withSeal(seal), LayoutNeed::Dense);
  }
}

ExprEmitter::ExprEmitter(const Formula& formula, Kernel& kernel) : ExprEmitter(formula.expr, kernel) {
  // The operands are the last arguments, and all are used.
  size_t argument = argumentBounds_.size() - formula.operands.size();
  for (const Source& operand : formula.operands) {
    if (const Tensor* values = constantOf(operand)) argumentBounds_[argument] = boundsOf(*values);
    ++argument;
  }
}

Val ExprEmitter::emit(CodeBuilder& code, const KernelArguments& arguments, std::span<const Val> values,
                      int lanes) const {
  const Expr root = cheapenQuantization(expr_, code.target());
  std::unordered_map<const void*, Val> emitted;
  const auto valueOf = [&](const Expr& part) { return emitted.at(part.identity()); };
  const std::vector<Expr> parts = partsOf(root);
  // On a Cortex-M3 or M4, loads overlap if they stay together. LLVM would put arithmetic between many.
  const bool gathersLoads = lanes == 1 && code.target().has("mclass") && code.target().has("thumb2") &&
                            std::ranges::count_if(parts, widensByte) > 2;
  for (const Expr& part : parts) {
    Val result = emitPattern(part, arguments, valueOf);
    if (part.op() == ScalarOp::Argument) result = values[part.argumentIndex()];
    if (part.op() == ScalarOp::Literal) result = constant(code, part.literal());
    if (!result) {
      Vals operands;
      for (const Expr& operand : part.operands()) operands.push_back(valueOf(operand));
      result = emitPart(part, std::move(operands));
    }
    emitted[part.identity()] = gathersLoads && widensByte(part) ? code.opaque(result) : result;
  }
  return splat(valueOf(root), lanes);
}

Vals ExprEmitter::emitTogether(CodeBuilder& code, const KernelArguments& arguments, std::span<const Vals> sets,
                               int lanes) const {
  if (sets.size() == 1) return {emit(code, arguments, sets[0], lanes)};
  Vals joined;
  for (size_t i = 0; i < sets[0].size(); ++i) {
    Vals parts;
    for (const Vals& values : sets) parts.push_back(splat(values[i], lanes));
    joined.push_back(joinLanes(parts));
  }
  const Val all = emit(code, arguments, joined, lanes * static_cast<int>(sets.size()));
  Vals results;
  for (int first = 0; first < all.lanes(); first += lanes) results.push_back(takeLanes(all, first, lanes));
  return results;
}

Val ExprEmitter::emitPattern(const Expr& part, const KernelArguments& arguments,
                             const std::function<Val(const Expr&)>& valueOf) const {
  if (part.isSealedLiteral()) {
    const std::vector<Tensor>& literals = sealedLiterals_.at(part.dtype());
    const int64_t position = std::ranges::find(literals, part.table()) - literals.begin();
    return load(arguments.inputs[literalInputs_.at(part.dtype())].base + position);
  }
  const Expr& read = part.op() == ScalarOp::Cast ? part.operands()[0] : part;
  if (read.op() == ScalarOp::Lookup && !read.isSealedLiteral()) {
    const auto entry = std::ranges::find(tableInputs_, read.table(), &std::pair<Tensor, size_t>::first);
    const Expr& index = read.operands()[0];
    const int64_t size = read.table().elements();
    return emitLookup(arguments.inputs[entry->second].base, size, valueOf(index), part.dtype(),
                      isWithin(index, {0, size - 1}));
  }
  if (const Val product = longProductWithLiteral(part, valueOf)) return product;
  if (const std::optional<Clamp> clamp = matchClamp(part)) return emitSaturation(valueOf(clamp->x), *clamp);
  if (part.op() != ScalarOp::ShiftLeft && part.op() != ScalarOp::ShiftRight) return {};

  const Expr& amount = part.operands()[1];
  const Interval places{0, 8 * sizeOf(part.dtype()) - 1};
  const bool isMasked = amount.op() == ScalarOp::And && isWithin(amount.operands()[1], {places.high, places.high});
  if (!isMasked || !isWithin(amount.operands()[0], places)) return {};
  const Val x = valueOf(part.operands()[0]);
  const Val unmasked = valueOf(amount.operands()[0]);
  return part.op() == ScalarOp::ShiftLeft ? x << unmasked : x >> unmasked;
}

Val ExprEmitter::emitPart(const Expr& part, Vals operands) const {
  switch (part.op()) {
    case ScalarOp::Cast: return emitCast(operands[0], part.dtype());
    case ScalarOp::Bitcast: return reinterpret(operands[0], part.dtype());
    case ScalarOp::Min:
    case ScalarOp::Max:
      if (const Val limited = limitByLiteral(part, operands)) return limited;
      break;
    case ScalarOp::MulHigh:
    case ScalarOp::RescaleTwice: {
      const bool maySaturate = !isWithin(part.operands()[1], {INT32_MIN + 1, INT32_MAX});
      const Vals x = splatAll(std::move(operands));
      return x.size() == 2 ? mulHigh(x[0], x[1], maySaturate) : rescaleTwice(x[0], x[1], x[2], maySaturate);
    }
    case ScalarOp::Pow:
      if (const Val power = smallPower(operands[0], part.operands()[1])) return power;
      break;
    default: break;
  }
  return emitScalarOp(part.op(), operands);
}

bool ExprEmitter::isWithin(const Expr& x, Interval limits) const {
  const std::optional<Interval> bounds = boundsOf(x, argumentBounds_);
  return bounds && bounds->within(limits);
}

}  // namespace ingot
