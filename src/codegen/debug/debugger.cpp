#include "codegen/debug/debugger.h"

#include <llvm/IR/Module.h>

#include "codegen/debug/dwarf.h"
#include "schedule/views.h"
#include "support/error.h"

namespace ingot {

Debugger::Debugger(const DebugPlan& plan, Functions& baseline) : plan_(plan), baseline_(baseline) {
  if (plan.source) dwarf_ = std::make_unique<Dwarf>(baseline.module(), *plan.source, baseline.target());
}

Debugger::~Debugger() = default;

void Debugger::finish() const {
  if (dwarf_) dwarf_->finish();
}

FunctionDebugger::FunctionDebugger(Debugger& debugger, LlvmBuilder& code) : debugger_(debugger), code_(code) {}

FunctionDebugger::~FunctionDebugger() = default;

void FunctionDebugger::surround(const Call& call, const Vals& addresses, const std::function<void()>& run) {
  const auto found = debugger_.plan_.probes.find(&call);
  if (found == debugger_.plan_.probes.end()) return run();
  std::function<void()> whole = run;
  for (const Probe& probe : found->second) whole = [&, inner = whole] { probe(*this, addresses, inner); };
  whole();
}

void FunctionDebugger::describe(const Export& exported) {
  if (debugger_.dwarf_) dwarf_ = std::make_unique<FunctionDwarf>(*debugger_.dwarf_, code_, exported);
}

void FunctionDebugger::writeLine(std::span<const Step> steps, const std::function<void()>& write) {
  if (!dwarf_) return write();
  const Step* outer = std::exchange(line_, &steps.front());
  dwarf_->begin(steps.front());
  write();
  for (const Step& step : steps) dwarf_->end(step);
  line_ = outer;
}

void FunctionDebugger::resumeLine() {
  if (dwarf_) dwarf_->resume(*line_);
}

void FunctionDebugger::finish() {
  if (dwarf_) dwarf_->finish();
}

Val FunctionDebugger::text(std::string_view text) {
  return place(llvm::ConstantDataArray::getString(code_.ir().getContext(), text));
}

Val FunctionDebugger::shape(const Shape& shape) {
  llvm::Type* word = code_.ir().getIntNTy(8 * sizeOf(code_.target().indexType));
  std::vector<llvm::Constant*> extents;
  for (const int64_t extent : shape.empty() ? Shape{1} : shape) extents.push_back(llvm::ConstantInt::get(word, extent));
  return place(llvm::ConstantArray::get(llvm::ArrayType::get(word, extents.size()), extents));
}

Val FunctionDebugger::place(llvm::Constant* contents) {
  llvm::GlobalVariable*& global = debugger_.globals_[contents];
  if (!global) {
    llvm::Module& module = debugger_.baseline_.module();
    global = new llvm::GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                                      llvm::GlobalValue::PrivateLinkage, contents, ".probe");
    global->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    global->setAlignment(module.getDataLayout().getABITypeAlign(contents->getType()));
  }
  return code_.addressOf(*global, DType::U8);
}

Val FunctionDebugger::stackArray(const std::string& name, DType dtype, int64_t fixed, int64_t perOperand) {
  Val& array = arrays_[name];
  if (array) return array;
  size_t most = 0;
  for (const auto& [call, probes] : debugger_.plan_.probes) most = std::max(most, operandCount(*call));
  return array = code_.stackArray(dtype, fixed + perOperand * static_cast<int64_t>(most));
}

ProbeWriter::Helper FunctionDebugger::helper(const std::string& name, size_t parameters,
                                             const std::function<void(ProbeWriter&, const Vals&)>& body) {
  llvm::Function*& function = debugger_.helpers_[name];
  if (!function) {
    function = debugger_.baseline_.declareInternal("_" + name, parameters);
    LlvmBuilder code(*function, debugger_.baseline_.target());
    FunctionDebugger writer(debugger_, code);
    Vals pointers;
    for (unsigned i = 0; i < parameters; ++i) pointers.push_back(code.argument(i, pointerTo(DType::U8)));
    body(writer, pointers);
    code.finish(/*withStatus=*/false);
  }
  return [this, function](const Vals& pointers) { code_.call(function, pointers); };
}

Val FunctionDebugger::callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) {
  llvm::Module& module = debugger_.baseline_.module();
  const auto typeOf = [&](ValType type) -> llvm::Type* {
    if (type.pointer) return code_.ir().getPtrTy();
    return code_.ir().getIntNTy(8 * sizeOf(type.element));
  };
  if (!module.getNamedValue(name)) {
    std::vector<llvm::Type*> parameters;
    for (const Val operand : operands) parameters.push_back(typeOf(operand.type));
    auto* type = llvm::FunctionType::get(typeOf(result), parameters, more.has_value());
    llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module)->addFnAttr(applicationAttribute);
  }
  llvm::Function* function = module.getFunction(name);
  if (!function || !function->hasFnAttribute(applicationAttribute)) {
    usageError("the bundle cannot define '{}', since it calls that function of the C library", name);
  }
  if (more) operands.insert(operands.end(), more->begin(), more->end());
  Val value = code_.call(function, operands);
  value.type = result;
  return value;
}

}  // namespace ingot
