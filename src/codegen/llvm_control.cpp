#include <algorithm>

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "codegen/llvm_builder.h"
#include "kernels/tiles/expansion.h"
#include "kernels/val.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "target/variants.h"

namespace ingot {
namespace {

/// The inline assembly constraint of a register that holds the whole value, or null.
const char* registerClass(const Target& target, ValType type) {
  const bool inUnit = !type.pointer && (type.lanes > 1 || isFloat(type.element));
  if (!inUnit) {
    return type.pointer || (isInteger(type.element) && sizeOf(type.element) <= sizeOf(target.indexType)) ? "r"
                                                                                                         : nullptr;
  }
  const bool fits = type.lanes > 1 ? type.lanes == nativeLanes(target, type.element) && type.element != DType::Bool
                                   : target.hasFloatUnit(type.element);
  if (!fits) return nullptr;
  switch (target.architecture) {
    case Architecture::X86: return "v";
    case Architecture::AArch64: return "w";
    case Architecture::Arm: return type == ValType{DType::F32} ? "t" : "w";
    case Architecture::RiscV: return "f";
    default: return nullptr;
  }
}

}  // namespace

llvm::FunctionType* LlvmBuilder::signature(std::span<const ValType> results, std::span<const Val> operands) {
  std::vector<llvm::Type*> outputs;
  std::vector<llvm::Type*> inputs;
  for (const ValType type : results) outputs.push_back(typeOf(type));
  for (const Val operand : operands) inputs.push_back(typeOf(operand.type));
  llvm::Type* result = outputs.empty() ? ir_.getVoidTy() : outputs[0];
  if (outputs.size() > 1) result = llvm::StructType::get(ir_.getContext(), outputs);
  return llvm::FunctionType::get(result, inputs, /*isVarArg=*/false);
}

Vals LlvmBuilder::resultsOf(llvm::CallInst* call, std::span<const ValType> results) {
  if (results.size() == 1) return {wrap(call, results[0])};
  Vals values;
  for (unsigned i = 0; i < results.size(); ++i) values.push_back(wrap(ir_.CreateExtractValue(call, i), results[i]));
  return values;
}

Val LlvmBuilder::call(Function callee, const Vals& operands) {
  llvm::CallInst* call = ir_.CreateCall(&llvmFunction(callee), unwrap(operands));
  return call->getType()->isVoidTy() ? Val{} : wrap(call, {target_.intType});
}

Vals LlvmBuilder::namedIntrinsic(std::string_view name, std::span<const ValType> results,
                                 std::span<const Val> operands) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
  llvm::SmallVector<llvm::Type*> overloads;
  if (id == llvm::Intrinsic::not_intrinsic ||
      !llvm::Intrinsic::getIntrinsicSignature(id, signature(results, operands), overloads)) {
    internalError(fmt::format("there is no intrinsic {} of these types", name));
  }
  llvm::Function* callee = llvm::Intrinsic::getOrInsertDeclaration(function_.getParent(), id, overloads);
  return resultsOf(ir_.CreateCall(callee, unwrap(operands)), results);
}

Vals LlvmBuilder::assembly(std::string_view text, std::string_view constraints, std::span<const ValType> results,
                           std::span<const Val> operands, int stackBytes) {
  llvm::FunctionType* type = signature(results, operands);
  if (llvm::Error error = llvm::InlineAsm::verify(type, constraints)) {
    internalError("inline assembly: " + llvm::toString(std::move(error)));
  }
  // Only a side effect keeps the back end from moving stores across assembly that reads memory.
  auto* call = ir_.CreateCall(llvm::InlineAsm::get(type, text, constraints, /*hasSideEffects=*/true), unwrap(operands));
  call->setDoesNotThrow();
  call->setOnlyReadsMemory();
  assemblyStackBytes_ = std::max(assemblyStackBytes_, stackBytes);
  return resultsOf(call, results);
}

Val LlvmBuilder::callLibm(std::string_view name, DType result, std::span<const Val> operands) {
  const ValType type{result};
  auto callee = function_.getParent()->getOrInsertFunction(name, signature({&type, 1}, operands));
  const auto* function = llvm::dyn_cast<llvm::Function>(callee.getCallee());
  if (!function || !function->isDeclaration()) {
    usageError("the bundle cannot be named '{}', since it calls that function of the C library", name);
  }
  if (function->hasFnAttribute(applicationAttribute)) {
    usageError("a custom operator's function cannot be named '{}', which the bundle calls in the C library", name);
  }
  llvm::CallInst* call = ir_.CreateCall(callee, unwrap(operands));
  call->setDoesNotThrow();
  return wrap(call, type);
}

Val LlvmBuilder::opaque(Val x) {
  // RISC-V's inline assembly takes only vectors of no fixed length.
  if (x.lanes() > 1 && (target_.has(expandTilesFeature) || target_.architecture == Architecture::RiscV)) return x;
  if (const char* constraint = registerClass(target_, x.type)) {
    auto* nothing = llvm::InlineAsm::get(signature({&x.type, 1}, {&x, 1}), "", fmt::format("={},0", constraint),
                                         /*hasSideEffects=*/true);
    llvm::CallInst* call = ir_.CreateCall(nothing, unwrap(x));
    call->setDoesNotThrow();
    call->setOnlyAccessesInaccessibleMemory();
    return wrap(call, x.type);
  }
  if (x.lanes() > 1) {
    const int native = nativeLanes(target_, x.dtype());
    const int piece = x.lanes() > native ? native : 1;
    Vals pieces;
    for (int first = 0; first < x.lanes(); first += piece) {
      pieces.push_back(opaque(takeLanes(x, first, std::min(piece, x.lanes() - first))));
    }
    return joinLanes(pieces);
  }
  // No single register holds it.
  const Val slot = stackArray(x.dtype(), 1);
  store(slot, x, 0);
  return load(opaque(slot), 1, 0);
}

llvm::BasicBlock* LlvmBuilder::newBlock(const char* name) {
  return llvm::BasicBlock::Create(ir_.getContext(), name, &function_);
}

Vals LlvmBuilder::enter(llvm::BasicBlock* block, const Vals& arriving) {
  llvm::IRBuilder<> inBlock(block);
  Vals phis;
  for (const Val x : arriving) phis.push_back(wrap(inBlock.CreatePHI(typeOf(x.type), 2), x.type));
  feed(phis, arriving);
  ir_.CreateBr(block);
  ir_.SetInsertPoint(block);
  return phis;
}

void LlvmBuilder::feed(const Vals& phis, const Vals& arriving) {
  ensure(std::ranges::equal(phis, arriving, {}, &Val::type, &Val::type), "two paths carry values of different types");
  for (size_t i = 0; i < phis.size(); ++i) {
    llvm::cast<llvm::PHINode>(unwrap(phis[i]))->addIncoming(unwrap(arriving[i]), ir_.GetInsertBlock());
  }
}

Vals LlvmBuilder::bottomTestedLoop(Val begin, int64_t step, const Vals& carried,
                                   const std::function<Vals(Val, const Vals&)>& body,
                                   const std::function<Val(Val)>& goesOn) {
  llvm::BasicBlock* top = newBlock("loop");
  Vals state = carried;
  state.push_back(begin);
  const Vals phis = enter(top, state);
  state = body(phis.back(), Vals(phis.begin(), phis.end() - 1));
  state.push_back(phis.back() + step);
  const Val again = goesOn(state.back());
  feed(phis, state);
  llvm::BasicBlock* after = newBlock("after");
  ir_.CreateCondBr(unwrap(again), top, after);
  ir_.SetInsertPoint(after);
  state.pop_back();
  return state;
}

Vals LlvmBuilder::loop(Val begin, Val end, int64_t step, const Vals& carried,
                       const std::function<Vals(Val, const Vals&)>& body) {
  ensure(step > 0 && begin.type == ValType{target_.indexType} && end.type == begin.type, "a loop's bounds are wrong");
  const auto first = knownInteger(begin);
  const auto limit = knownInteger(end);
  if (!first || !limit) {
    const auto goesOn = [&](Val next) {
      llvm::cast<llvm::Instruction>(unwrap(next))->setHasNoSignedWrap();
      return next < end;
    };
    return branch(
        begin < end, [&] { return bottomTestedLoop(begin, step, carried, body, goesOn); }, [&] { return carried; });
  }
  const int64_t trips = ceilDiv(*limit - *first, step);
  if (trips <= 0) return carried;
  if (trips == 1) return body(begin, carried);
  return bottomTestedLoop(begin, step, carried, body, [&](Val next) { return notEqual(next, *first + trips * step); });
}

Vals LlvmBuilder::loopWhile(const Vals& carried, const std::function<Val(const Vals&)>& condition,
                            const std::function<Vals(const Vals&)>& body) {
  llvm::BasicBlock* top = newBlock("while");
  Vals phis = enter(top, carried);
  llvm::Value* holds = unwrap(condition(phis));
  llvm::BasicBlock* inside = newBlock("do");
  llvm::BasicBlock* after = newBlock("after");
  ir_.CreateCondBr(holds, inside, after);
  ir_.SetInsertPoint(inside);
  feed(phis, body(phis));
  ir_.CreateBr(top);
  after->moveAfter(ir_.GetInsertBlock());
  ir_.SetInsertPoint(after);
  return phis;
}

Vals LlvmBuilder::branch(Val condition, const std::function<Vals()>& ifTrue, const std::function<Vals()>& ifFalse) {
  ensure(condition.type == ValType{DType::Bool}, "a condition is not one bool");
  if (const auto known = knownInteger(condition)) return *known ? ifTrue() : ifFalse();
  llvm::BasicBlock* thenBlock = newBlock("then");
  llvm::BasicBlock* elseBlock = newBlock("else");
  llvm::BasicBlock* join = newBlock("join");
  ir_.CreateCondBr(unwrap(condition), thenBlock, elseBlock);
  ir_.SetInsertPoint(thenBlock);
  Vals phis = enter(join, ifTrue());
  elseBlock->moveAfter(&function_.back());
  ir_.SetInsertPoint(elseBlock);
  feed(phis, ifFalse());
  ir_.CreateBr(join);
  join->moveAfter(ir_.GetInsertBlock());
  ir_.SetInsertPoint(join);
  return phis;
}

void LlvmBuilder::failIf(Val condition) { returnIf(condition, llvm::ConstantInt::get(function_.getReturnType(), 1)); }

void LlvmBuilder::failWith(Val status) { returnIf(notEqual(status, 0), unwrap(status)); }

void LlvmBuilder::returnIf(Val condition, llvm::Value* status) {
  ensure(condition.type == ValType{DType::Bool}, "a condition is not one bool");
  if (knownInteger(condition) == 0) return;
  if (!failure_) {
    llvm::IRBuilder<> inFailure(newBlock("failure"));
    failure_ = inFailure.CreatePHI(status->getType(), 1);
    inFailure.CreateRet(failure_);
  }
  failure_->addIncoming(status, ir_.GetInsertBlock());
  llvm::BasicBlock* passed = newBlock("passed");
  ir_.CreateCondBr(unwrap(condition), failure_->getParent(), passed);
  ir_.SetInsertPoint(passed);
}

void LlvmBuilder::finish(bool withStatus) {
  llvm::Type* type = function_.getReturnType();
  if (type->isVoidTy()) {
    ir_.CreateRetVoid();
  } else {
    ir_.CreateRet(withStatus ? llvm::Constant::getNullValue(type) : llvm::PoisonValue::get(type));
  }
}

}  // namespace ingot
