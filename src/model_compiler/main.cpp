// Glow's model-compiler, as a translation of its flags onto Ingot's library.
#include <fmt/core.h>

#include "cli/messages.h"
#include "cli/print.h"
#include "ingot/compile.h"
#include "ingot/dump.h"
#include "model_compiler/translation.h"
#include "support/command_line.h"
#include "support/error.h"
#include "support/output_files.h"
#include "system/system.h"

namespace ingot::model_compiler {
namespace {

constexpr std::string_view program = "model-compiler";
constexpr std::string_view usage = R"(Compiles a model into a bundle with Ingot, by Glow's flags and conventions.

Usage: model-compiler -backend=CPU -model=FILE -emit-bundle=DIR [FLAG | @FILE]...
)";

/// A file that is no part of the bundle.
struct SideFile {
  std::filesystem::path path;
  /// How Ingot begins such a file.
  std::string start;
  std::function<std::string(const BundleInfo&)> text;
};

std::vector<SideFile> sideFilesOf(const Arguments& arguments, const CompileOptions& options) {
  std::vector<SideFile> files;
  const DebugOptions& debug = options.debug;
  if (debug.instrument.enabled) files.push_back({"instrument-ir.info", "ID   : ", &BundleInfo::glowInstrumentInfo});
  if (debug.glowDumps.layers.enabled && debug.glowDumps.format != GlowDumpOptions::Format::Console) {
    files.push_back({std::filesystem::path(debug.glowDumps.folder) / "instrument-debug.info",
                     "Format: ", &BundleInfo::glowDumpInfo});
  }
  const auto draw = [&](const std::string& path, const char* pass) {
    const auto text = [&arguments, &options, pass](const BundleInfo&) {
      return dumpAfter(arguments.models[0], pass, DumpFormat::Graphviz, options);
    };
    if (!path.empty()) files.push_back({path, "digraph model {\n  node [shape=box]\n", text});
  };
  draw(arguments.dumps.importedGraph, "import");
  draw(arguments.dumps.tfliteGraph, "import");
  draw(arguments.dumps.finalGraph, "optimize");
  return files;
}

void writeSideFile(const SideFile& file, const BundleInfo& bundle) {
  const std::string text = file.text(bundle);
  OutputFiles files(file.path.parent_path());
  files.retire(file.path.filename().string(), startsWith(file.start));
  files.add(file.path.filename().string(), text);
  files.commit();
}

std::string networkOf(const Arguments& arguments) {
  if (!arguments.networkName.empty()) return arguments.networkName;
  return std::filesystem::path(arguments.models[0]).stem().string();
}

Entry entryOf(const Arguments& arguments, const CompileOptions& options) {
  return {arguments.entryName.empty() ? networkOf(arguments) : arguments.entryName, arguments.models[0], options.model};
}

void printDumps(const Arguments& arguments, const CompileOptions& options) {
  const DumpArguments& dumps = arguments.dumps;
  const auto print = [&](bool wanted, Stage stage) {
    if (wanted) fmt::print("{}", dumpEntries({entryOf(arguments, options)}, stage, options, networkOf(arguments)));
  };
  print(dumps.graph, Stage::Graph);
  print(dumps.program, Stage::Program);
  print(dumps.llvmIr, Stage::Llvm);
  print(dumps.assembly, Stage::Assembly);
}

void printSizes(const BundleInfo& bundle) {
  cli::Table table("ll");
  table.add({"bundle", fmt::format("{} for {}", bundle.name, bundle.target)});
  cli::addTensors(table, bundle.model);
  table.add({"bytes", fmt::format("{} constants, {} mutable, {} activations", cli::grouped(bundle.constantBytes),
                                  cli::grouped(bundle.mutableBytes), cli::grouped(bundle.activationBytes))});
  table.print();
}

BundleInfo compileBundle(const Arguments& arguments, const CompileOptions& options) {
  try {
    return compileEntries({entryOf(arguments, options)}, arguments.folder, options, networkOf(arguments));
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(" --") == std::string_view::npos) throw;
    throw Error(error.kind(), fmt::format("{}\n(A flag with two dashes is one of `ingot compile`.)", error.what()));
  }
}

void runCommandLine(const std::vector<std::string>& words) {
  Arguments arguments;
  FlagSet flags;
  addHonouredFlags(flags, arguments);
  addUnhonouredFlags(flags);
  flags.parse(expandResponseFiles(words));
  if (arguments.help) return fmt::print("{}{}", usage, flags.help());
  if (arguments.version) return fmt::print("{} of Ingot {}\n", program, INGOT_VERSION);

  std::vector<std::string> notes;
  const CompileOptions options = translate(arguments, flags, notes);
  for (const std::string& note : notes) cli::printNote(note, program);
  const std::vector<SideFile> sideFiles = sideFilesOf(arguments, options);
  for (const SideFile& file : sideFiles) checkReplaceable(file.path, startsWith(file.start));
  const BundleInfo bundle = compileBundle(arguments, options);
  for (const std::string& note : bundle.model.notes) cli::printNote(note, program);
  for (const SideFile& file : sideFiles) writeSideFile(file, bundle);
  printDumps(arguments, options);
  if (arguments.verbose) printSizes(bundle);
}

}  // namespace
}  // namespace ingot::model_compiler

int main(int argc, char** argv) {
  ingot::system::handleSignals();
  return ingot::cli::runProgram(ingot::model_compiler::program, [&] {
    ingot::model_compiler::runCommandLine({argv + (argc > 0 ? 1 : 0), argv + argc});
    return 0;
  });
}
