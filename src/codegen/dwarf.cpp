#include "codegen/dwarf.h"

#include <algorithm>

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Module.h>

namespace ingot {
namespace {

namespace dw = llvm::dwarf;

/// The linkers and debuggers of older embedded toolchains know no later one.
constexpr int dwarfVersion = 4;

std::string debuggerNameOf(DType dtype) {
  switch (dtype) {
    case DType::Bool: return "_Bool";
    case DType::F16: return "_Float16";
    default: return cTypeOf(dtype);
  }
}

unsigned encodingOf(DType dtype) {
  if (isInteger(dtype)) return isSignedInteger(dtype) ? dw::DW_ATE_signed : dw::DW_ATE_unsigned;
  return isFloat(dtype) ? dw::DW_ATE_float : dw::DW_ATE_boolean;
}

}  // namespace

Dwarf::Dwarf(llvm::Module& module, const SourceMap& source, const Target& target)
    : source_(source), target_(target), builder_(module), file_(builder_.createFile(source.file, "")) {
  module.addModuleFlag(llvm::Module::Max, "Dwarf Version", dwarfVersion);
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  builder_.createCompileUnit(llvm::DISourceLanguageName(dw::DW_LANG_C99), file_, "Ingot", /*isOptimized=*/true, "", 0);
}

llvm::DIType* Dwarf::elementType(DType dtype) {
  return builder_.createBasicType(debuggerNameOf(dtype), 8 * sizeOf(dtype), encodingOf(dtype));
}

// DWARF has strides, but gdb crashes on them in a C array. So a part that a gap follows is a structure with padding.
llvm::DIType* Dwarf::tensorType(const Layout& layout) {
  const Shape& shape = layout.type.shape;
  llvm::DIType* type = elementType(layout.type.dtype);
  for (int axis = layout.type.rank(); axis-- > 0;) {
    const uint64_t bits = type->getSizeInBits();
    const uint64_t stride = 8 * layout.strides[axis] * sizeOf(layout.type.dtype);
    if (shape[axis] > 1 && stride > bits) {
      llvm::Metadata* part = builder_.createMemberType(nullptr, "part", nullptr, 0, bits, 0, 0, {}, type);
      type =
          builder_.createStructType(nullptr, "", nullptr, 0, stride, 0, {}, nullptr, builder_.getOrCreateArray(part));
    }
    llvm::Metadata* extent = builder_.getOrCreateSubrange(0, shape[axis]);
    // If LLVM knows the whole tensor's size, it describes only 8 bytes of it while the region's address is spilled.
    const uint64_t size = axis == 0 ? 0 : shape[axis] * type->getSizeInBits();
    type = builder_.createArrayType(size, 0, type, builder_.getOrCreateArray(extent));
  }
  return type;
}

FunctionDwarf::FunctionDwarf(Dwarf& dwarf, LlvmBuilder& code, const Export& exported)
    : dwarf_(dwarf),
      ir_(code.ir()),
      function_(*ir_.GetInsertBlock()->getParent()),
      regions_(exported.program.regions),
      source_(dwarf.source_.functions.at(&exported.steps())) {
  llvm::DIBuilder& builder = dwarf.builder_;
  std::vector<llvm::Metadata*> signature(
      1 + function_.arg_size(),
      builder.createPointerType(dwarf.elementType(DType::U8), 8 * sizeOf(dwarf.target_.indexType)));
  signature.front() = builder.createBasicType("int", 8 * sizeOf(dwarf.target_.intType), dw::DW_ATE_signed);
  scope_ = builder.createFunction(dwarf.file_, exported.symbol, "", dwarf.file_, source_.firstLine,
                                  builder.createSubroutineType(builder.getOrCreateTypeArray(signature)),
                                  source_.firstLine, llvm::DINode::FlagPrototyped,
                                  llvm::DISubprogram::toSPFlags(function_.hasLocalLinkage(), true, true));
  function_.setSubprogram(scope_);
  goTo(source_.firstLine);
  describeParameters();
  for (const DebugVariable& variable : source_.variables) {
    variables_.push_back(builder.createAutoVariable(scope_, variable.name, dwarf.file_, source_.firstLine,
                                                    dwarf.tensorType(variable.layout), /*AlwaysPreserve=*/true));
  }
  for (size_t i = 0; i < source_.placeholders; ++i) show(i);
}

void FunctionDwarf::describeParameters() {
  for (unsigned i = 0; i < std::min(regions_.spaces.size(), function_.arg_size()); ++i) {
    llvm::DIType* type = scope_->getType()->getTypeArray()[i + 1];
    setValue(dwarf_.builder_.createParameterVariable(scope_, regions_.spaces[i].parameter, i + 1, dwarf_.file_,
                                                     source_.firstLine, type, /*AlwaysPreserve=*/true),
             function_.getArg(i));
  }
}

void FunctionDwarf::begin(const Step& step) {
  const StepSource& source = dwarf_.source_.steps.at(&step);
  goTo(source.line);
  for (const std::string& name : source.labels) {
    llvm::DILabel* label = dwarf_.builder_.createLabel(scope_, name, dwarf_.file_, source.line, /*Column=*/0,
                                                       /*IsArtificial=*/false, std::nullopt);
    dwarf_.builder_.insertLabel(label, ir_.getCurrentDebugLocation(), ir_.GetInsertBlock());
  }
}

void FunctionDwarf::end(const Step& step) {
  const VisibilityChange& change = dwarf_.source_.steps.at(&step).change;
  for (const int variable : change.lost) setValue(variables_[variable], llvm::PoisonValue::get(ir_.getPtrTy()));
  for (const int variable : change.gained) show(variable);
}

void FunctionDwarf::finish() {
  goTo(source_.lastLine);
  // A tensor is found through its region's address, whose register would be reused after the last layer that needs it.
  for (const AddressSpace& space : regions_.spaces) {
    if (space.isConstant() || static_cast<unsigned>(space.region) >= function_.arg_size() ||
        std::ranges::count(source_.variables, space.region, &DebugVariable::region) == 0)
      continue;
    ir_.CreateIntrinsic(llvm::Intrinsic::fake_use, {}, {function_.getArg(static_cast<unsigned>(space.region))});
  }
}

void FunctionDwarf::goTo(int line) {
  ir_.SetCurrentDebugLocation(llvm::DILocation::get(ir_.getContext(), line, /*Column=*/0, scope_));
}

void FunctionDwarf::show(size_t variable) {
  const DebugVariable& place = source_.variables[variable];
  // A reset is not told where the ports are.
  if (static_cast<unsigned>(place.region) >= function_.arg_size()) return;
  setValue(variables_[variable], function_.getArg(static_cast<unsigned>(place.region)),
           {dw::DW_OP_plus_uconst, static_cast<uint64_t>(place.offset), dw::DW_OP_deref});
}

void FunctionDwarf::setValue(llvm::DILocalVariable* variable, llvm::Value* value, llvm::ArrayRef<uint64_t> operations) {
  dwarf_.builder_.insertDbgValueIntrinsic(value, variable, dwarf_.builder_.createExpression(operations),
                                          ir_.getCurrentDebugLocation(), ir_.GetInsertBlock());
}

}  // namespace ingot
