#include <memory>
#include <sstream>

#include "cli/flags/flags.h"

namespace ingot::cli {
namespace {

/// The first use of the flag replaces the default, and later ones add to it.
Setter emitSetter(std::vector<Emit>& emit) {
  return [&emit, isFirst = std::make_shared<bool>(true)](const std::string& list) {
    // In the order of `Emit`.
    const std::vector<std::string> forms{"object",         "assembly",       "llvm-ir", "bitcode",
                                         "static-library", "shared-library", "c",       "web"};
    if (std::exchange(*isFirst, false)) emit.clear();
    std::istringstream words(list + ",");
    for (std::string word; std::getline(words, word, ',');) {
      emit.push_back(static_cast<Emit>(choose("--emit", word, forms)));
    }
  };
}

void addToolFlags(Command& command, const std::string& flag, const std::string& description, OutsideTool& tool) {
  command.addText(flag, "PROGRAM", description, tool.program);
  command.addRepeatable(flag + "-arg", "WORD", "One argument for it, as in " + flag + "-arg=-O2",
                        [&tool](const std::string& word) { tool.arguments.push_back(word); });
}

}  // namespace

void addCustomBitcodeFlag(Command& command, ObjectOptions& object) {
  command.addRepeatable("--custom-op-bitcode", "FILE.bc", "Link the custom operators' functions in, from LLVM bitcode",
                        [&object](const std::string& file) { object.customBitcode.emplace_back(file); });
}

void addObjectFlags(Command& command, ObjectOptions& object) {
  command.group = "Object";
  command.addRepeatable("--emit", "FORM[,FORM]...",
                        "object (the default), assembly, llvm-ir, bitcode, static-library, shared-library, c or web",
                        emitSetter(object.emit));
  addCustomBitcodeFlag(command, object);
  command.addRepeatable("--extra-object", "FILE.o", "Put an object of your own into the library",
                        [&object](const std::string& file) { object.extraObjects.emplace_back(file); });
  command.addSwitch("--archive-as-object", "With extra objects, make NAME.o an archive of them all, as Glow does",
                    object.archiveAsObject);
  command.addSwitch("--hide-symbols", "Export nothing from the plug-in that the object goes into", object.hideSymbols);
  addToolFlags(command, "--llvm-opt", "Pass the code through this opt", object.optimizer);
  addToolFlags(command, "--llvm-compiler", "Generate the code with this llc or clang", object.compiler);
  addToolFlags(command, "--linker", "Link the shared library with this compiler driver or linker", object.linker);
}

}  // namespace ingot::cli
