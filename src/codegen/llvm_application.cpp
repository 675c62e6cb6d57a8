// What it takes to call the application's own C functions.
#include <llvm/IR/Module.h>

#include "codegen/llvm_builder.h"
#include "graph/tensor.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr ValType bytePointer{DType::U8, 1, /*pointer=*/true};

/// Byte arrays may hold a FlexBuffer, whose readers expect its numbers to be aligned.
constexpr uint64_t constantArrayAlignment = 8;

}  // namespace

Val LlvmBuilder::constantArray(const Tensor& contents) {
  const DType stored = contents.dtype() == DType::Bool ? DType::U8 : contents.dtype();
  std::vector<llvm::Constant*> elements;
  for (int64_t i = 0; i < contents.elements(); ++i) elements.push_back(constantOf(contents.at(i).to(stored)));
  auto* type = llvm::ArrayType::get(elements.at(0)->getType(), elements.size());
  llvm::Constant* initializer = llvm::ConstantArray::get(type, elements);

  // Kernels share a function only if they name the same arrays.
  llvm::Module& module = *function_.getParent();
  for (llvm::GlobalVariable& known : module.globals()) {
    if (known.hasPrivateLinkage() && known.getInitializer() == initializer) return addressOf(known, contents.dtype());
  }
  auto* array =
      new llvm::GlobalVariable(module, type, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage, initializer);
  array->setAlignment(llvm::Align(constantArrayAlignment));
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
  return wrap(array, bytePointer);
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

}  // namespace ingot
