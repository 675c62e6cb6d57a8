#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/print.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

struct CompileArguments {
  ModelArguments model;
  std::string folder;
  std::string name;
  std::optional<Stage> dump;
};

void printSummary(const BundleInfo& bundle, const std::filesystem::path& folder) {
  Table table("ll");
  table.add({"bundle", fmt::format("{}.o for {}", (folder / bundle.name).string(), bundle.target)});
  addTensors(table, bundle.model);
  table.add(
      {"RAM", fmt::format("{} bytes: {} mutable, {} activations, {} stack",
                          grouped(bundle.mutableBytes + bundle.activationBytes + bundle.stackBytes),
                          grouped(bundle.mutableBytes), grouped(bundle.activationBytes), grouped(bundle.stackBytes))});
  table.add({"flash", fmt::format("{} bytes: {} constants, {} code", grouped(bundle.constantBytes + bundle.codeBytes),
                                  grouped(bundle.constantBytes), grouped(bundle.codeBytes))});
  const bool changed = bundle.macs != bundle.model.macs;
  table.add(
      {"MACs", grouped(bundle.macs) + (changed ? fmt::format(" (the model has {})", grouped(bundle.model.macs)) : "")});
  if (!bundle.libmFunctions.empty())
    table.add({"link", fmt::format("-lm, for {}", fmt::join(bundle.libmFunctions, ", "))});
  table.print();
}

void compileModel(const CompileArguments& arguments) {
  const auto& [path, options] = arguments.model;
  if (arguments.dump) return fmt::print("{}", dump(path, *arguments.dump, options));
  if (arguments.folder.empty()) usageError("give the bundle's folder with -o DIR");
  const BundleInfo bundle = compile(path, arguments.folder, options, arguments.name);
  printNotes(bundle.model);
  printSummary(bundle, arguments.folder);
}

}  // namespace

Command compileCommand() {
  Command command{"compile", "Compile a model into a bundle", {"ingot compile net.tflite -o out --target cortex-m4"}};
  CompileArguments& arguments = command.runs(compileModel);
  command.addText("-o,--output", "DIR", "The bundle's folder", arguments.folder);
  command.addText("--name", "NAME", "Of the files and the entry (default: the model file's)", arguments.name);
  command.addChoice<Stage>("--dump", "Print the model at one stage, and write no bundle", arguments.dump,
                           {{"imported", Stage::Imported},
                            {"graph", Stage::Graph},
                            {"program", Stage::Program},
                            {"llvm", Stage::Llvm},
                            {"asm", Stage::Assembly}});
  addModelArguments(command, arguments.model);
  addBundleFlags(command, arguments.model.options.bundle);
  addObjectFlags(command, arguments.model.options.object);
  addDebugFlags(command, arguments.model.options.debug);
  return command;
}

}  // namespace ingot::cli
