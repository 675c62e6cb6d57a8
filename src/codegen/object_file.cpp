#include "codegen/object_file.h"

#include <algorithm>

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/TargetParser/Triple.h>

#include "codegen/machine.h"
#include "support/error.h"

namespace ingot {
namespace {

template <typename T>
T checked(llvm::Expected<T> value) {
  if (!value) unsupported("this target's object files cannot be read: {}", llvm::toString(value.takeError()));
  return std::move(*value);
}

/// What the linker itself defines.
bool isNoImport(llvm::StringRef name) {
  return name == "__stack_pointer" || name == "__indirect_function_table" || name == "_GLOBAL_OFFSET_TABLE_" ||
         name == "__ImageBase";
}

llvm::Expected<std::unique_ptr<llvm::object::ObjectFile>> openObject(std::span<const std::byte> file) {
  return llvm::object::ObjectFile::createObjectFile({asText(file), "object"});
}

/// `prefix` is what the platform puts before each name of C's, or a zero.
void addImports(const llvm::object::ObjectFile& object, char prefix, ObjectCode& code) {
  for (const llvm::object::SymbolRef& symbol : object.symbols()) {
    if (!(checked(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined)) continue;
    llvm::StringRef name = checked(symbol.getName());
    if (name.starts_with(prefix)) name = name.drop_front();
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
bool mindsStackNote(const llvm::Triple& triple) {
  return (triple.isARM() || triple.isThumb()) && triple.isOSUnknown() && triple.isOSBinFormatELF();
}

void removeStackNote(const llvm::object::ObjectFile& object) {
  for (const llvm::object::SectionRef& section : object.sections()) {
    if (checked(section.getName()) != ".note.GNU-stack") continue;
    // ELF ignores a section whose header is all zeros.
    *reinterpret_cast<llvm::ELF::Elf32_Shdr*>(section.getRawDataRefImpl().p) = {};
  }
}

/// The two spellings have one length.
void respell(std::string& assembly, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = assembly.find(from, at)) != std::string::npos;) assembly.replace(at, from.size(), to);
}

void eraseDirective(std::string& assembly, const std::string& start) {
  for (size_t at = 0; (at = assembly.find("\t" + start, at)) != std::string::npos;) {
    const bool beginsLine = at == 0 || assembly[at - 1] == '\n';
    if (beginsLine) assembly.erase(at, assembly.find('\n', at) + 1 - at);
    at += !beginsLine;
  }
}

}  // namespace

ObjectCode finishObject(std::vector<std::byte> file, const llvm::Module& module) {
  const auto object = checked(openObject(file));
  ObjectCode code;
  for (const llvm::object::SectionRef& section : object->sections()) {
    if (section.isBerkeleyText() || section.isBerkeleyData()) code.codeBytes += section.getSize();
  }
  addImports(*object, module.getDataLayout().getGlobalPrefix(), code);
  if (mindsStackNote(module.getTargetTriple())) removeStackNote(*object);
  code.file = SharedBytes(std::move(file));
  return code;
}

std::string finishAssembly(std::string text, const llvm::Triple& triple) {
  if (mindsStackNote(triple)) eraseDirective(text, ".section\t\".note.GNU-stack\"");
  // GNU as 2.40 refuses the names that LLVM gives these cores and extensions, so its own flags must tell it.
  if (triple.getSubArch() == llvm::Triple::ARMSubArch_v8_1m_mainline) {
    for (const char* directive : {".cpu\t", ".fpu\t"}) eraseDirective(text, directive);
    // It knows Helium's predicate only in capitals, and VMLA and VMLAS only with a sign, which changes nothing.
    respell(text, "\tp0, [", "\tP0, [");
    for (const std::string name : {"\tvmla", "\tvmlas"}) {
      for (const char* predicate : {"", "t", "e"}) respell(text, name + predicate + ".i", name + predicate + ".s");
    }
  }
  // It lacks AArch64's build attributes too. The note beside them has the same marks.
  if (triple.isAArch64()) eraseDirective(text, ".aeabi_");
  if (triple.isRISCV()) eraseDirective(text, ".attribute\t5,");
  return text;
}

void checkObject(const SharedBytes& file, const llvm::Triple& triple, const std::string& what) {
  auto opened = openObject(file.span());
  if (!opened) invalid("{} is not an object file: {}", what, llvm::toString(opened.takeError()));
  const llvm::object::ObjectFile& object = **opened;
  if (!object.isRelocatableObject()) invalid("{} is not an object file, but one that is linked already", what);
  const auto format = object.isWasm() ? llvm::Triple::Wasm : object.getTripleObjectFormat();
  if (!haveSameInstructions(object.getArch(), triple.getArch()) || format != triple.getObjectFormat()) {
    invalid("{} is for another target than {}: its format is {}", what, triple.str(), object.getFileFormatName().str());
  }
}

}  // namespace ingot
