#include "codegen/object_file.h"

#include <algorithm>

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/TargetParser/Triple.h>

#include "support/error.h"

namespace ingot {
namespace {

template <typename T>
T checked(llvm::Expected<T> value) {
  if (!value) unsupported("this target's object files cannot be read: {}", llvm::toString(value.takeError()));
  return std::move(*value);
}

/// The hooks, and what the linker itself defines.
bool isNoImport(llvm::StringRef name) {
  return name == beforeLayerSymbol || name == afterLayerSymbol || name == "__stack_pointer" ||
         name == "__indirect_function_table" || name == "_GLOBAL_OFFSET_TABLE_";
}

void addImports(const llvm::object::ObjectFile& object, ObjectCode& code) {
  for (const llvm::object::SymbolRef& symbol : object.symbols()) {
    if (!(checked(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined)) continue;
    llvm::StringRef name = checked(symbol.getName());
    if (object.isMachO()) name.consume_front("_");
    if (name.empty() || isNoImport(name)) continue;
    // C reserves such names for its implementation.
    const bool isHelper = name.starts_with("_") || name.starts_with(".");
    (isHelper ? code.helpers : code.libmFunctions).push_back(name.str());
  }
  std::ranges::sort(code.helpers);
  std::ranges::sort(code.libmFunctions);
}

/// GNU ld warns if only some of its inputs say that the stack need not be executable. Those of GCC for bare Arm do not,
/// and LLVM always does.
void removeStackNote(const llvm::object::ObjectFile& object) {
  for (const llvm::object::SectionRef& section : object.sections()) {
    if (checked(section.getName()) != ".note.GNU-stack") continue;
    // ELF ignores a section whose header is all zeros.
    *reinterpret_cast<llvm::ELF::Elf32_Shdr*>(section.getRawDataRefImpl().p) = {};
  }
}

}  // namespace

ObjectCode finishObject(std::vector<std::byte> file, const llvm::Triple& triple) {
  const llvm::StringRef contents(reinterpret_cast<const char*>(file.data()), file.size());
  const auto object = checked(llvm::object::ObjectFile::createObjectFile({contents, "bundle"}));
  ObjectCode code;
  for (const llvm::object::SectionRef& section : object->sections()) {
    if (section.isBerkeleyText() || section.isBerkeleyData()) code.codeBytes += section.getSize();
  }
  addImports(*object, code);
  if ((triple.isARM() || triple.isThumb()) && triple.isOSUnknown() && object->isELF()) removeStackNote(*object);
  code.file = SharedBytes(std::move(file));
  return code;
}

}  // namespace ingot
