#include "codegen/forms.h"

#include <algorithm>

#include <llvm/IR/Module.h>

#include "codegen/libraries.h"
#include "codegen/object_file.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

void checkToolIsNamed(const OutsideTool& tool, std::string_view flag) {
  if (tool.program.empty() && !tool.arguments.empty()) usageError("{0}-arg needs {0}", flag);
}

/// The bundle's own, and then each extra one once.
std::vector<CodeFile> allObjects(const ObjectCode& code, const CodegenOptions& options, const llvm::Triple& triple) {
  std::vector<CodeFile> objects{{options.name + ".o", code.file}};
  for (const std::filesystem::path& path : options.object.extraObjects) {
    CodeFile extra{path.filename().string(), mapFile(path)};
    checkObject(extra.contents, triple, path.string());
    const auto isSame = [&](const CodeFile& other) {
      return std::ranges::equal(other.contents.span(), extra.contents.span());
    };
    if (std::ranges::none_of(objects, isSame)) objects.push_back(std::move(extra));
  }
  return objects;
}

SharedLibraryJob jobFor(const ObjectCode& code, const llvm::Module& module, const CodegenOptions& options) {
  SharedLibraryJob job{
      .name = options.name,
      .needsLibm = !code.libmFunctions.empty() || !code.bitcodeImports.empty() || !options.object.extraObjects.empty(),
      .linker = options.object.linker};
  for (const llvm::GlobalValue& global : module.global_values()) {
    if (global.isDeclaration() || !global.hasExternalLinkage()) continue;
    (llvm::isa<llvm::Function>(global) ? job.exportedFunctions : job.exportedData).push_back(global.getName().str());
  }
  return job;
}

}  // namespace

bool emits(const ObjectOptions& options, Emit form) { return std::ranges::count(options.emit, form) > 0; }

bool generatesMachineCode(const ObjectOptions& options) {
  const auto isMachineCode = [](Emit form) { return form != Emit::LlvmIr && form != Emit::Bitcode && form != Emit::C; };
  return options.compiler.program.empty() && std::ranges::any_of(options.emit, isMachineCode);
}

void checkObjectOptions(const ObjectOptions& options, const Target& target, const llvm::Triple& triple) {
  if (options.emit.empty()) usageError("--emit names no form");
  checkToolIsNamed(options.optimizer, "--llvm-opt");
  checkToolIsNamed(options.compiler, "--llvm-compiler");
  const bool shares = emits(options, Emit::SharedLibrary);
  const bool links = shares || emits(options, Emit::Web);
  if (!links && !(options.linker.program.empty() && options.linker.arguments.empty())) {
    usageError("a linker is only needed for --emit shared-library or web");
  }
  if (links && options.hideSymbols) usageError("--hide-symbols would leave a library with nothing to call");
  if (emits(options, Emit::Web) && !triple.isWasm()) usageError("--emit web needs --target wasm32");
  if (triple.getArch() == llvm::Triple::xtensa && generatesMachineCode(options))
    usageError("LLVM's objects for Xtensa do not link; give --emit c, and let the chip's own compiler build that");
  const bool archives =
      emits(options, Emit::StaticLibrary) || (options.archiveAsObject && emits(options, Emit::Object));
  if (!options.extraObjects.empty() && !archives && !links) {
    usageError("extra objects need a library to go into: --emit static-library or shared-library");
  }
  if (!shares) return;
  if (!triple.isOSBinFormatELF() && !triple.isOSBinFormatMachO() && !triple.isOSBinFormatCOFF()) {
    usageError("Ingot links no shared library for {}", target.spec.name);
  }
  if (!target.spec.positionIndependent) usageError("a shared library needs --relocation-model pic");
}

std::vector<CodeFile> packageObject(const ObjectCode& code, const llvm::Module& module, const CodegenOptions& options) {
  const llvm::Triple& triple = module.getTargetTriple();
  const std::vector<CodeFile> objects = allObjects(code, options, triple);
  std::vector<CodeFile> files;
  if (emits(options.object, Emit::Web) && !(code.libmFunctions.empty() && code.helpers.empty())) {
    unsupported("the model calls {}, which a browser does not have; link the object with Emscripten instead",
                (code.helpers.empty() ? code.libmFunctions : code.helpers).front());
  }
  if (emits(options.object, Emit::SharedLibrary) || emits(options.object, Emit::Web)) {
    SharedLibraryJob job = jobFor(code, module, options);
    job.objects = objects;
    files = linkSharedLibrary(job, triple);
  }
  if (emits(options.object, Emit::StaticLibrary)) {
    files.push_back({triple.isWindowsMSVCEnvironment() ? options.name + ".lib" : "lib" + options.name + ".a",
                     archiveOf(objects, triple)});
  }
  if (emits(options.object, Emit::Object)) {
    const bool isArchive = options.object.archiveAsObject && objects.size() > 1;
    files.push_back({objects.front().name, isArchive ? archiveOf(objects, triple) : code.file});
  }
  return files;
}

}  // namespace ingot
