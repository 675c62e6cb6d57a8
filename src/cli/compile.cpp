#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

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

}  // namespace

void compileCommand(const CompileArguments& arguments) {
  const auto& [path, options] = arguments.model;
  if (arguments.dump) return fmt::print("{}", dump(path, *arguments.dump, options));
  if (arguments.folder.empty()) usageError("give the bundle's folder with -o DIR");
  const BundleInfo bundle = compile(path, arguments.folder, options, arguments.name);
  printNotes(bundle.model);
  printSummary(bundle, arguments.folder);
}

}  // namespace ingot::cli
