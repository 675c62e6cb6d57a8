#include <algorithm>
#include <numeric>

#include "codegen/llvm_builder.h"
#include "kernels/lanes.h"
#include "support/error.h"

namespace ingot {
namespace {

using Opcode = llvm::Instruction::BinaryOps;
using Predicate = llvm::CmpInst::Predicate;

DType storedAs(DType dtype) { return dtype == DType::Bool ? DType::U8 : dtype; }

llvm::Align alignmentOf(Val pointer, int alignment) {
  return llvm::Align(alignment > 0 ? alignment : sizeOf(pointer.dtype()));
}

Opcode floatOpcode(Binary op) {
  switch (op) {
    case Binary::Add: return Opcode::FAdd;
    case Binary::Sub: return Opcode::FSub;
    case Binary::Mul: return Opcode::FMul;
    case Binary::Div: return Opcode::FDiv;
    case Binary::Rem: return Opcode::FRem;
    default: internalError("a bit operation on floats");
  }
}

Opcode integerOpcode(Binary op, bool isSigned) {
  switch (op) {
    case Binary::Add: return Opcode::Add;
    case Binary::Sub: return Opcode::Sub;
    case Binary::Mul: return Opcode::Mul;
    case Binary::Div: return isSigned ? Opcode::SDiv : Opcode::UDiv;
    case Binary::Rem: return isSigned ? Opcode::SRem : Opcode::URem;
    case Binary::And: return Opcode::And;
    case Binary::Or: return Opcode::Or;
    case Binary::Xor: return Opcode::Xor;
    case Binary::ShiftLeft: return Opcode::Shl;
    case Binary::ShiftRight: return isSigned ? Opcode::AShr : Opcode::LShr;
  }
  internalError("an unknown operation");
}

Predicate predicateOf(Comparison op, ValType type) {
  // In the order of `Comparison`.
  constexpr Predicate floats[] = {Predicate::FCMP_OEQ, Predicate::FCMP_UNE, Predicate::FCMP_OLT, Predicate::FCMP_OLE};
  constexpr Predicate signeds[] = {Predicate::ICMP_EQ, Predicate::ICMP_NE, Predicate::ICMP_SLT, Predicate::ICMP_SLE};
  constexpr Predicate unsigneds[] = {Predicate::ICMP_EQ, Predicate::ICMP_NE, Predicate::ICMP_ULT, Predicate::ICMP_ULE};
  const auto position = static_cast<size_t>(op);
  if (type.pointer) return unsigneds[position];
  if (isFloat(type.element)) return floats[position];
  return isSignedInteger(type.element) ? signeds[position] : unsigneds[position];
}

/// Helium's "less" holds for NaN, yet LLVM 22 swaps "greater" for it. Its intrinsics are left as they are.
Val compareOnHelium(Comparison op, Val a, Val b) {
  // In the order of `Comparison`, for swapped operands.
  constexpr const char* names[] = {"llvm.arm.mve.cmp.eq", "llvm.arm.mve.cmp.ne", "llvm.arm.mve.cmp.gt",
                                   "llvm.arm.mve.cmp.ge"};
  return inPiecesOf(4, {b, a},
                    [&](const Vals& x) { return intrinsic(names[static_cast<size_t>(op)], {DType::Bool, 4}, x); });
}

std::string toString(ValType type) {
  return type.pointer ? fmt::format("{}*", nameOf(type.element))
                      : fmt::format("{}x{}", nameOf(type.element), type.lanes);
}

void ensureSameType(Val a, Val b) {
  if (a.type != b.type) internalError(fmt::format("operands of types {} and {}", toString(a.type), toString(b.type)));
}

}  // namespace

LlvmBuilder::LlvmBuilder(llvm::Function& function, const Target& target, ConstantArrays& arrays)
    : function_(function),
      target_(target),
      arrays_(arrays),
      ir_(llvm::BasicBlock::Create(function.getContext(), "entry", &function)) {}

llvm::Value* LlvmBuilder::unwrap(Val x) const {
  ensure(x && x.builder == this, "a value is missing, or belongs to another function");
  return static_cast<llvm::Value*>(x.handle);
}

std::vector<llvm::Value*> LlvmBuilder::unwrap(std::span<const Val> values) const {
  std::vector<llvm::Value*> unwrapped;
  for (const Val x : values) unwrapped.push_back(unwrap(x));
  return unwrapped;
}

llvm::Type* LlvmBuilder::typeOf(ValType type) {
  if (type.pointer) return ir_.getPtrTy();
  if (type.lanes > 1) return llvm::FixedVectorType::get(typeOf({type.element}), type.lanes);
  switch (type.element) {
    case DType::Bool: return ir_.getInt1Ty();
    case DType::F16: return ir_.getHalfTy();
    case DType::F32: return ir_.getFloatTy();
    case DType::F64: return ir_.getDoubleTy();
    default: return ir_.getIntNTy(8 * sizeOf(type.element));
  }
}

llvm::Constant* LlvmBuilder::constantOf(Scalar value) {
  llvm::Type* type = typeOf({value.dtype()});
  const llvm::APInt bits(type->getScalarSizeInBits(), value.bits(), /*isSigned=*/false, /*implicitTrunc=*/true);
  if (!isFloat(value.dtype())) return llvm::ConstantInt::get(type, bits);
  return llvm::ConstantFP::get(type, llvm::APFloat(type->getFltSemantics(), bits));
}

Val LlvmBuilder::constant(std::span<const Scalar> lanes) {
  ensure(!lanes.empty(), "a constant without lanes");
  std::vector<llvm::Constant*> elements;
  for (const Scalar lane : lanes) {
    ensure(lane.dtype() == lanes[0].dtype(), "a constant's lanes differ in type");
    elements.push_back(constantOf(lane));
  }
  return wrap(lanes.size() == 1 ? elements[0] : llvm::ConstantVector::get(elements),
              {lanes[0].dtype(), static_cast<int>(lanes.size())});
}

std::optional<int64_t> LlvmBuilder::knownInteger(Val x) {
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(unwrap(x));
  if (!known || x.lanes() != 1) return std::nullopt;
  return isSignedInteger(x.dtype()) ? known->getSExtValue() : static_cast<int64_t>(known->getZExtValue());
}

Val LlvmBuilder::binary(Binary op, Val a, Val b) {
  ensureSameType(a, b);
  ensure(!a.type.pointer, "arithmetic on pointers");
  const Opcode opcode = isFloat(a.dtype()) ? floatOpcode(op) : integerOpcode(op, isSignedInteger(a.dtype()));
  return wrap(ir_.CreateBinOp(opcode, unwrap(a), unwrap(b)), a.type);
}

Val LlvmBuilder::compare(Comparison op, Val a, Val b) {
  ensureSameType(a, b);
  const bool folds = llvm::isa<llvm::Constant>(unwrap(a)) && llvm::isa<llvm::Constant>(unwrap(b));
  if (a.dtype() == DType::F32 && a.lanes() > 1 && target_.has("mve.fp") && !folds) return compareOnHelium(op, a, b);
  return wrap(ir_.CreateCmp(predicateOf(op, a.type), unwrap(a), unwrap(b)), {DType::Bool, a.lanes()});
}

Val LlvmBuilder::select(Val condition, Val ifTrue, Val ifFalse) {
  ensureSameType(ifTrue, ifFalse);
  ensure(condition.dtype() == DType::Bool, "a condition is not a bool");
  if (const auto known = knownInteger(condition)) return *known ? ifTrue : ifFalse;
  return wrap(ir_.CreateSelect(unwrap(condition), unwrap(ifTrue), unwrap(ifFalse)), ifTrue.type);
}

Val LlvmBuilder::convert(Val x, DType dtype) {
  ensure(!x.type.pointer, "a pointer is converted");
  if (x.dtype() == dtype) return x;
  llvm::Value* value = unwrap(x);
  if (dtype == DType::Bool) {
    return compare(Comparison::NotEqual, x, wrap(llvm::Constant::getNullValue(value->getType()), x.type));
  }
  const ValType type{dtype, x.lanes()};
  const auto opcode =
      llvm::CastInst::getCastOpcode(value, isSignedInteger(x.dtype()), typeOf(type), isSignedInteger(dtype));
  return wrap(ir_.CreateCast(opcode, value, typeOf(type)), type);
}

Val LlvmBuilder::reinterpret(Val x, ValType type) {
  if (x.type.pointer || type.pointer) return wrap(ir_.CreateBitOrPointerCast(unwrap(x), typeOf(type)), type);
  const bool involvesBool = x.dtype() == DType::Bool || type.element == DType::Bool;
  if (involvesBool && x.lanes() == type.lanes) return convert(x, type.element);
  ensure(typeOf(type)->getPrimitiveSizeInBits() == typeOf(x.type)->getPrimitiveSizeInBits(),
         "bits are reinterpreted as a type of another size");
  return wrap(ir_.CreateBitCast(unwrap(x), typeOf(type)), type);
}

llvm::Value* LlvmBuilder::widened(Val x, int lanes) {
  if (x.lanes() == 1) return ir_.CreateInsertElement(typeOf({x.dtype(), lanes}), unwrap(x), uint64_t{0});
  if (x.lanes() == lanes) return unwrap(x);
  std::vector<int> mask(lanes, -1);
  std::iota(mask.begin(), mask.begin() + x.lanes(), 0);
  return ir_.CreateShuffleVector(unwrap(x), mask);
}

Val LlvmBuilder::shuffle(Val a, Val b, std::span<const int> picks) {
  ensure(a.dtype() == b.dtype() && !a.type.pointer && !b.type.pointer, "a shuffle's operands differ in type");
  ensure(!picks.empty() && std::ranges::max(picks) < a.lanes() + b.lanes(),
         "a shuffle picks no lane, or a missing one");
  const ValType type{a.dtype(), static_cast<int>(picks.size())};
  if (picks.size() == 1) {
    const bool fromFirst = picks[0] < a.lanes();
    const Val source = fromFirst ? a : b;
    if (source.lanes() == 1) return source;
    return wrap(ir_.CreateExtractElement(unwrap(source), fromFirst ? std::max(picks[0], 0) : picks[0] - a.lanes()),
                type);
  }
  // Back ends handle vectors of one lane badly, so a scalar goes straight into one of the result's length.
  const int width = a.lanes() == 1 && b.lanes() == 1 ? type.lanes : std::max(a.lanes(), b.lanes());
  std::vector<int> mask;
  for (const int pick : picks) mask.push_back(pick < a.lanes() ? pick : pick - a.lanes() + width);
  llvm::Value* first = widened(a, width);
  llvm::Value* result = std::ranges::max(picks) < a.lanes() ? ir_.CreateShuffleVector(first, mask)
                                                            : ir_.CreateShuffleVector(first, widened(b, width), mask);
  // An unpicked lane is poison to LLVM, and would stay so even when multiplied by zero.
  return wrap(std::ranges::min(picks) < 0 ? ir_.CreateFreeze(result) : result, type);
}

Val LlvmBuilder::offset(Val pointer, Val elements) {
  ensure(pointer.type.pointer && elements.type == ValType{target_.indexType}, "an offset needs a pointer and an index");
  if (knownInteger(elements) == 0) return pointer;
  // Not `inbounds`: kernels form addresses in the padding around a tensor.
  return wrap(ir_.CreateGEP(typeOf({storedAs(pointer.dtype())}), unwrap(pointer), unwrap(elements)), pointer.type);
}

Val LlvmBuilder::load(Val pointer, int lanes, int alignment) {
  ensure(pointer.type.pointer && lanes > 0, "a load needs a pointer and some lanes");
  const ValType stored{storedAs(pointer.dtype()), lanes};
  llvm::Value* value = ir_.CreateAlignedLoad(typeOf(stored), unwrap(pointer), alignmentOf(pointer, alignment));
  return convert(wrap(value, stored), pointer.dtype());
}

void LlvmBuilder::store(Val pointer, Val x, int alignment) {
  ensure(pointer.type.pointer, "a store needs a pointer");
  ensureSameType(x, {.type = {pointer.dtype(), x.lanes()}});
  if (target_.architecture == Architecture::AArch64 && x.lanes() == 3 && sizeOf(x.dtype()) == 1) {
    // LLVM 22 stores the wrong bytes if the three were narrowed from 64 bits.
    store(pointer, takeLanes(x, 0, 2), 0);
    return store(pointer + 2, takeLanes(x, 2), 0);
  }
  ir_.CreateAlignedStore(unwrap(convert(x, storedAs(x.dtype()))), unwrap(pointer), alignmentOf(pointer, alignment));
}

Val LlvmBuilder::stackArray(DType dtype, int64_t elements) {
  llvm::IRBuilder<> entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
  llvm::AllocaInst* array = entry.CreateAlloca(llvm::ArrayType::get(typeOf({storedAs(dtype)}), elements));
  array->setAlignment(llvm::Align(std::max(sizeOf(dtype), sizeOf(target_.indexType))));
  return wrap(array, {dtype, 1, true});
}

}  // namespace ingot
