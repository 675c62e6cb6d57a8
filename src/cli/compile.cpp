#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/dump_arguments.h"
#include "cli/entry_arguments.h"
#include "cli/flags/flags.h"
#include "cli/json.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/quantization.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

struct CompileArguments {
  EntryArguments entries;
  CompileOptions options;
  std::string folder;
  std::string name;
  bool json = false;
  DumpArguments dump;
};

std::string describeRam(const BundleInfo& bundle) {
  if (bundle.banks.empty())
    return fmt::format("{} mutable, {} activations", grouped(bundle.mutableBytes), grouped(bundle.activationBytes));
  std::vector<std::string> parts;
  for (const BankInfo& bank : bundle.banks)
    parts.push_back(fmt::format("{} of {} in {}", grouped(bank.bytes), grouped(bank.capacity), bank.name));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// The first form of its code that the bundle has. A target or a package may have chosen another than --emit.
std::filesystem::path codeFileOf(const std::filesystem::path& folder, const std::string& name) {
  for (const char* pattern : {"{}.o", "{}.c", "{}.wasm", "lib{}.a", "{}.lib", "lib{}.so", "lib{}.dylib", "{}.dll",
                              "{}.s", "{}.ll", "{}.bc"}) {
    std::filesystem::path file = folder / fmt::format(fmt::runtime(pattern), name);
    if (std::error_code ignored; exists(file, ignored)) return file;
  }
  return folder / (name + ".h");
}

void printSummary(const BundleInfo& bundle, const CompileArguments& arguments) {
  const std::filesystem::path folder = arguments.folder;
  const std::string stem = (folder / bundle.name).string();
  Table table("kl");
  table.add({"bundle", fmt::format("{} for {}", codeFileOf(folder, bundle.name).string(), bundle.target)});
  for (const EntryInfo& entry : bundle.entries) {
    if (entry.name != bundle.name || bundle.entries.size() > 1) table.add({"entry", entry.name});
    addTensors(table, entry.model);
    addQuantization(table, entry.model);
    const bool changed = entry.macs != entry.model.macs;
    table.add(
        {"MACs", grouped(entry.macs) + (changed ? fmt::format(" (the model has {})", grouped(entry.model.macs)) : "")});
  }
  table.add({"RAM", fmt::format("{} bytes: {}, {} stack",
                                grouped(bundle.mutableBytes + bundle.activationBytes + bundle.stackBytes),
                                describeRam(bundle), grouped(bundle.stackBytes))});
  table.add({"flash", fmt::format("{} bytes: {} constants, {} code", grouped(bundle.constantBytes + bundle.codeBytes),
                                  grouped(bundle.constantBytes), grouped(bundle.codeBytes))});
  if (bundle.layoutId) table.add({"layout", fmt::format("{:#010x}", *bundle.layoutId)});
  if (!bundle.libmFunctions.empty())
    table.add({"link", fmt::format("-lm, for {}", fmt::join(bundle.libmFunctions, ", "))});
  if (arguments.options.bundle.report) table.add({"report", stem + ".html"});
  table.print();
}

void compileModel(const CompileArguments& arguments) {
  if (arguments.dump.listsPasses) return printPasses();
  const std::vector<Entry> entries = arguments.entries.entries(arguments.name);
  if (arguments.dump.isWanted() && arguments.json) usageError("--dump prints text, so it takes no --json");
  const std::string name = arguments.entries.bundleName(arguments.name);
  if (arguments.dump.isWanted()) return printDump(entries, name, arguments.dump, arguments.options);
  if (arguments.folder.empty()) usageError("give the bundle's folder with -o DIR");
  const BundleInfo bundle = withProgress(arguments.options, [&](const CompileOptions& options) {
    return compileEntries(entries, arguments.folder, options, name);
  });
  for (const EntryInfo& entry : bundle.entries) printNotes(entry.model);
  arguments.json ? printJson(bundle, arguments.folder) : printSummary(bundle, arguments);
}

}  // namespace

Command compileCommand() {
  Command command{
      "compile",
      "Compile a model into a bundle",
      {"# For this machine", "ingot compile net.onnx -o out",
       "# For a microcontroller, within 48 KiB of RAM, with a report",
       "ingot compile net.tflite -o out --target cortex-m4 --ram-limit 48K --report",
       "# Fix a shape that the model leaves open", "ingot compile open.onnx -o out --input-shape image=1x3x224x224",
       "# Two models in one bundle", "ingot compile -o out --name both --entry a=net.onnx --entry b=other.onnx"}};
  CompileArguments& arguments = command.runs(compileModel);
  command.addText("-o,--output", "DIR", "The bundle's folder", arguments.folder);
  command.addText("--name", "NAME", "The name of its files and its function (default: the model file's)",
                  arguments.name);
  addJsonFlag(command, arguments.json);
  arguments.entries.addFlags(command);
  command.addRepeatable("--share-state", "NAME", "Let the entries keep this state in one place; * matches any text",
                        [&arguments](const std::string& name) { arguments.options.sharedStates.push_back(name); });
  addTargetFlags(command, arguments.options.target);
  addScheduleFlags(command, arguments.options);
  addBundleFlags(command, arguments.options.bundle);
  addObjectFlags(command, arguments.options.object);
  addDebugFlags(command, arguments.options.debug);
  arguments.dump.addFlags(command);
  command.usualFlags = {"--output",      "--name",     "--target",      "--wrapper",  "--report",    "--dim",
                        "--input-shape", "--quantize", "--calibration", "--optimize", "--ram-limit", "--flash-limit"};
  return command;
}

}  // namespace ingot::cli
