#include "codegen/functions.h"

#include <numeric>

#include <llvm/IR/Module.h>
#include <llvm/IR/StructuralHash.h>

#include "support/error.h"
#include "target/variants.h"

namespace ingot {

std::vector<const View*> viewsOf(const Call& call) {
  std::vector<const View*> views;
  for (const View& view : call.inputs) views.push_back(&view);
  for (const View& view : call.outputs) views.push_back(&view);
  if (call.scratch) views.push_back(&*call.scratch);
  return views;
}

bool takesFirstRow(const Call& call) {
  const std::optional<int> axis = call.kernel->rowAxis();
  return call.pace || (axis && call.rows.size() < call.outputs.front().layout.type.shape[*axis]);
}

llvm::Function* Functions::declareEntry(const std::string& symbol, size_t pointers) {
  llvm::Function* entry = declare(symbol, statusOf(pointers));
  entry->setLinkage(llvm::Function::ExternalLinkage);
  entry->addFnAttr(llvm::Attribute::OptimizeForSize);
  return entry;
}

llvm::Function* Functions::declareInternal(std::string_view suffix, size_t pointers) {
  llvm::Function* function = declare(prefix_ + std::string(suffix), statusOf(pointers));
  function->addFnAttr(llvm::Attribute::OptimizeForSize);
  return function;
}

llvm::Function* Functions::declareTask(int layer) {
  llvm::Type* nothing = llvm::Type::getVoidTy(module_.getContext());
  auto* type = llvm::FunctionType::get(nothing, {pointer(), integer(target_.intType)}, /*isVarArg=*/false);
  llvm::Function* task = declare(fmt::format("{}_task{}", prefix_, layer), type);
  task->addFnAttr(llvm::Attribute::OptimizeForSize);
  return task;
}

llvm::FunctionCallee Functions::parallelFor(llvm::Value* address) const {
  llvm::Type* nothing = llvm::Type::getVoidTy(module_.getContext());
  auto* task = llvm::PointerType::get(module_.getContext(), module_.getDataLayout().getProgramAddressSpace());
  return {llvm::FunctionType::get(nothing, {pointer(), task, pointer(), integer(target_.intType)}, /*isVarArg=*/false),
          address};
}

KernelFunction Functions::kernel(const Call& call) {
  KernelFunction& known = kernelsByCall_[&call];
  if (!known.function) known = generateKernel(call);
  return known;
}

KernelFunction Functions::generateKernel(const Call& call) {
  llvm::Function* function = declareKernel(call);
  LlvmBuilder code(*function, target_);
  withContext(call.kernel->description(), [&] { call.kernel->emit(code, argumentsOf(call, code)); });
  code.finish(code.canFail());

  std::vector<llvm::Function*>& alike = kernelsByHash_[llvm::StructuralHash(*function, /*DetailedHash=*/true)];
  for (llvm::Function* earlier : alike) {
    if (llvm::FunctionComparator(earlier, function, &numbering_).compare() != 0) continue;
    function->eraseFromParent();
    return {earlier, code.canFail()};
  }
  alike.push_back(function);
  function->setName(fmt::format("{}_layer{}", prefix_, call.layer));
  extraStack_[function->getName().str()] = code.assemblyStackBytes();
  return {function, code.canFail()};
}

llvm::Type* Functions::integer(DType dtype) const {
  return llvm::Type::getIntNTy(module_.getContext(), 8 * sizeOf(dtype));
}

llvm::PointerType* Functions::pointer() const { return llvm::PointerType::getUnqual(module_.getContext()); }

llvm::FunctionType* Functions::statusOf(size_t pointers, bool withRow) const {
  std::vector<llvm::Type*> parameters(pointers, pointer());
  if (withRow) parameters.push_back(integer(target_.indexType));
  return llvm::FunctionType::get(integer(target_.intType), parameters, /*isVarArg=*/false);
}

llvm::Function* Functions::declare(const std::string& name, llvm::FunctionType* type) {
  llvm::Function* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, module_);
  function->setDSOLocal(true);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr(llvm::Attribute::NoInline);
  // With no red zone, a frame's size is all the stack that the function touches.
  function->addFnAttr(llvm::Attribute::NoRedZone);
  function->addFnAttr("frame-pointer", "none");
  function->addFnAttr("no-builtins");
  function->addFnAttr("no-jump-tables", "true");
  function->addFnAttr("no-trapping-math", "true");
  if (target_.has(sharedLayoutFeature)) {
    function->addFnAttr("target-cpu", target_.spec.cpu);
    function->addFnAttr("target-features", target_.spec.features);
  }
  if (target_.has("avx512f")) {
    const std::string bits = std::to_string(32 * target_.lanes(DType::F32));
    function->addFnAttr("prefer-vector-width", bits);
    function->addFnAttr("min-legal-vector-width", bits);
  }
  return function;
}

llvm::Function* Functions::declareKernel(const Call& call) {
  const std::vector<const View*> views = viewsOf(call);
  llvm::Function* function = declare("", statusOf(views.size(), takesFirstRow(call)));
  for (unsigned i = 0; i < views.size(); ++i) {
    // Any other tensor may lie on an output.
    if (!program_->isConstant(views[i]->buffer)) continue;
    function->addParamAttr(i, llvm::Attribute::NoAlias);
    function->addParamAttr(i, llvm::Attribute::ReadOnly);
  }
  return function;
}

KernelArguments Functions::argumentsOf(const Call& call, LlvmBuilder& code) const {
  unsigned position = 0;
  const auto operand = [&](const View& view) {
    int64_t alignment =
        std::gcd(target_.allowsUnalignedAccess() ? 1 : 4, program_->buffers[view.buffer].offset + view.offset);
    for (const int64_t bytes : view.advance) alignment = std::gcd(alignment, bytes);
    return Operand{view.layout, code.argument(position++, pointerTo(view.layout.type.dtype)),
                   static_cast<int>(alignment)};
  };
  KernelArguments arguments;
  for (const View& view : call.inputs) arguments.inputs.push_back(operand(view));
  for (const View& view : call.outputs) arguments.outputs.push_back(operand(view));
  if (call.scratch) arguments.scratch = code.argument(position++, pointerTo(DType::U8));
  arguments.firstRow =
      takesFirstRow(call) ? code.argument(position, {target_.indexType}) : indexConstant(code, call.rows.begin);
  arguments.rowCount = call.rows.size();
  return arguments;
}

}  // namespace ingot
