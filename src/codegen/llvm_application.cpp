// What it takes to call the application's own C functions, and the C library's.
#include <llvm/IR/Module.h>

#include "codegen/llvm_builder.h"
#include "graph/tensor.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Byte arrays may hold a FlexBuffer, whose readers expect its numbers to be aligned.
constexpr uint64_t constantArrayAlignment = 8;

}  // namespace

Val LlvmBuilder::constantArray(const Tensor& contents) {
  const DType stored = contents.dtype() == DType::Bool ? DType::U8 : contents.dtype();
  std::vector<llvm::Constant*> elements;
  for (int64_t i = 0; i < contents.elements(); ++i) elements.push_back(constantOf(contents.at(i).to(stored)));
  auto* type = llvm::ArrayType::get(elements.at(0)->getType(), elements.size());
  llvm::Constant* initializer = llvm::ConstantArray::get(type, elements);

  llvm::GlobalVariable*& array = arrays_[initializer];
  if (!array) {
    array = new llvm::GlobalVariable(*function_.getParent(), type, /*isConstant=*/true,
                                     llvm::GlobalValue::PrivateLinkage, initializer);
    array->setAlignment(llvm::Align(constantArrayAlignment));
  }
  return addressOf(*array, contents.dtype());
}

Val LlvmBuilder::stackRecords(std::span<const Vals> records) {
  std::vector<llvm::Type*> fields;
  for (const Val field : records.front()) fields.push_back(typeOf(field.type));
  auto* record = llvm::StructType::get(ir_.getContext(), fields);
  llvm::BasicBlock& entry = function_.getEntryBlock();
  llvm::Value* array =
      llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(record, records.size()));
  for (unsigned i = 0; i < records.size(); ++i) {
    for (unsigned j = 0; j < fields.size(); ++j) {
      ir_.CreateStore(unwrap(records[i].at(j)), ir_.CreateConstInBoundsGEP2_32(record, array, i, j));
    }
  }
  return wrap(array, pointerTo(DType::U8));
}

Val LlvmBuilder::callApplication(std::string_view name, std::optional<DType> result, std::span<const Val> operands) {
  const std::vector<ValType> results(result ? 1 : 0, ValType{result.value_or(DType::I32)});
  llvm::FunctionType* type = signature(results, operands);
  llvm::Module& module = *function_.getParent();
  const bool isNew = !module.getNamedValue(name);
  auto* callee = llvm::dyn_cast<llvm::Function>(module.getOrInsertFunction(name, type).getCallee());
  if (isNew) callee->addFnAttr(applicationAttribute);
  if (!callee || !callee->hasFnAttribute(applicationAttribute) || callee->getFunctionType() != type) {
    usageError("a custom operator's function cannot be named '{}', which has another use in the bundle", name);
  }
  llvm::CallInst* call = ir_.CreateCall(callee, unwrap(operands));
  call->setDoesNotThrow();
  // Some 64-bit ABIs want an `int` widened by the caller, and the others do not mind.
  for (unsigned i = 0; i < operands.size(); ++i) {
    if (!operands[i].type.pointer) call->addParamAttr(i, llvm::Attribute::SExt);
  }
  return result ? wrap(call, results[0]) : Val{};
}

void LlvmBuilder::callParallelFor(Val parallelFor, Val pool, Function task, Val context, Val count) {
  const std::vector<llvm::Value*> operands{unwrap(pool), &llvmFunction(task), unwrap(context), unwrap(count)};
  std::vector<llvm::Type*> types;
  for (const llvm::Value* operand : operands) types.push_back(operand->getType());
  ir_.CreateCall(llvm::FunctionType::get(ir_.getVoidTy(), types, /*isVarArg=*/false), unwrap(parallelFor), operands);
}

Val LlvmBuilder::callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) {
  llvm::Module& module = *function_.getParent();
  if (!module.getNamedValue(name)) {
    auto* type = llvm::FunctionType::get(typeOf(result), signature({}, operands)->params(), more.has_value());
    llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module)->addFnAttr(applicationAttribute);
  }
  llvm::Function* function = module.getFunction(name);
  if (!function || !function->hasFnAttribute(applicationAttribute)) {
    usageError("the bundle cannot define '{}', since it calls that function of the C library", name);
  }
  if (more) operands.insert(operands.end(), more->begin(), more->end());
  return wrap(ir_.CreateCall(function, unwrap(operands)), result);
}

}  // namespace ingot
