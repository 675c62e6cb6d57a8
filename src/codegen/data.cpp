#include "codegen/data.h"

#include <algorithm>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSectionMachO.h>
#include <llvm/Support/Error.h>

#include "support/error.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

/// A private global.
llvm::GlobalVariable* addConstant(llvm::Module& module, const Datum& datum);

llvm::Constant* initializerOf(llvm::Module& module, const Datum& datum) {
  llvm::LLVMContext& context = module.getContext();
  const auto ofInteger = [&](const Scalar& number) -> llvm::Constant* {
    return llvm::ConstantInt::get(llvm::Type::getIntNTy(context, 8 * sizeOf(number.dtype())), number.bits());
  };
  const auto ofBytes = [&](const SharedBytes& bytes) -> llvm::Constant* {
    return llvm::ConstantDataArray::getString(context, bytes.text(), /*AddNull=*/false);
  };
  const auto ofFields = [&](const Datum::Fields& fields) -> llvm::Constant* {
    std::vector<llvm::Constant*> values;
    for (const Datum& field : fields) values.push_back(initializerOf(module, field));
    return llvm::ConstantStruct::getAnon(context, values);
  };
  const auto ofPointer = [&](const Datum::Pointer& target) -> llvm::Constant* { return addConstant(module, *target); };
  return std::visit(Overloaded{ofInteger, ofBytes, ofFields, ofPointer}, datum.value);
}

llvm::GlobalVariable* addConstant(llvm::Module& module, const Datum& datum) {
  llvm::Constant* initializer = initializerOf(module, datum);
  auto* global = new llvm::GlobalVariable(module, initializer->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::PrivateLinkage, initializer, "constant");
  global->setAlignment(module.getDataLayout().getABITypeAlign(initializer->getType()));
  return global;
}

void checkMachOSection(const std::string& name) {
  llvm::StringRef segment;
  llvm::StringRef section;
  unsigned attributes = 0;
  unsigned stubSize = 0;
  bool hasAttributes = false;
  llvm::Error error =
      llvm::MCSectionMachO::ParseSectionSpecifier(name, segment, section, attributes, hasAttributes, stubSize);
  if (error) usageError("'{}' cannot name a section: {}", name, llvm::toString(std::move(error)));
}

/// LLVM and the linkers tell from these names that a section has no contents, or one for each thread.
bool isSpecialElfSection(std::string_view name) {
  constexpr std::string_view kinds[] = {".bss", ".sbss", ".tbss", ".tdata"};
  return std::ranges::find(kinds, name.substr(0, name.find('.', 1))) != std::end(kinds);
}

}  // namespace

Datum Datum::text(std::string_view characters) {
  std::vector<std::byte> bytes(characters.size() + 1);
  std::ranges::copy(std::as_bytes(std::span(characters)), bytes.begin());
  return pointerTo({SharedBytes(std::move(bytes))});
}

void addDataSymbol(llvm::Module& module, const DataSymbol& symbol) {
  llvm::GlobalVariable* global = addConstant(module, symbol.value);
  global->setLinkage(llvm::GlobalValue::ExternalLinkage);
  global->setName(symbol.name);
  global->setAlignment(std::max(*global->getAlign(), llvm::Align(symbol.alignment)));
  placeInSection(*global, symbol.section);
}

void placeInSection(llvm::GlobalObject& object, const std::string& section) {
  if (section.empty()) return;
  const llvm::Triple& triple = object.getParent()->getTargetTriple();
  const std::string_view marks = triple.isOSBinFormatMachO() ? "._$," : "._$";
  const auto isPlain = [&](char c) { return llvm::isAlnum(c) || marks.find(c) != std::string_view::npos; };
  if (!std::ranges::all_of(section, isPlain)) {
    usageError("'{}' cannot name a section: use letters, digits and '{}'", section, marks);
  }
  if (triple.isOSBinFormatMachO()) checkMachOSection(section);
  if (triple.isOSBinFormatELF() && isSpecialElfSection(section)) {
    usageError("the section '{}' cannot hold code or weights", section);
  }
  object.setSection(section);
}

}  // namespace ingot
