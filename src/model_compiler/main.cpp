// Glow's model-compiler, as a translation of its flags onto Ingot's library.
#include <fmt/core.h>

#include "cli/messages.h"
#include "cli/print.h"
#include "cli/signals.h"
#include "ingot/compile.h"
#include "ingot/dump.h"
#include "model_compiler/translation.h"
#include "model_compiler/words.h"
#include "support/error.h"
#include "support/output_files.h"

namespace ingot::model_compiler {
namespace {

constexpr std::string_view program = "model-compiler";
constexpr std::string_view usage = R"(Compiles a model into a bundle with Ingot, by Glow's flags and conventions.

Usage: model-compiler -backend=CPU -model=FILE -emit-bundle=DIR [FLAG | @FILE]...
)";

void writeText(const std::filesystem::path& path, std::string_view text) {
  OutputFiles files(path.has_parent_path() ? path.parent_path() : ".");
  files.add(path.filename().string(), text);
  files.commit();
}

void writeDumps(const ModelSource& model, const DumpArguments& dumps, const CompileOptions& options) {
  const auto draw = [&](const std::string& path, const char* pass) {
    if (!path.empty()) writeText(path, dumpAfter(model, pass, DumpFormat::Graphviz, options));
  };
  draw(dumps.importedGraph, "import");
  draw(dumps.tfliteGraph, "import");
  draw(dumps.finalGraph, "optimize");
  const auto print = [&](bool wanted, Stage stage) {
    if (wanted) fmt::print("{}", dump(model, stage, options));
  };
  print(dumps.graph, Stage::Graph);
  print(dumps.program, Stage::Program);
  print(dumps.llvmIr, Stage::Llvm);
  print(dumps.assembly, Stage::Assembly);
}

void writeInstrumentTables(const BundleInfo& bundle, const DebugOptions& debug) {
  if (debug.instrument.enabled) writeText("instrument-ir.info", bundle.glowInstrumentInfo);
  if (debug.glowDumps.layers.enabled && debug.glowDumps.format != GlowDumpOptions::Format::Console) {
    writeText(std::filesystem::path(debug.glowDumps.folder) / "instrument-debug.info", bundle.glowDumpInfo);
  }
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
  const std::filesystem::path model = arguments.models[0];
  const std::string network = arguments.networkName.empty() ? model.stem().string() : arguments.networkName;
  const Entry entry{arguments.entryName.empty() ? network : arguments.entryName, model, options.model};
  try {
    return compileEntries({entry}, arguments.folder, options, network);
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
  const BundleInfo bundle = compileBundle(arguments, options);
  for (const std::string& note : bundle.model.notes) cli::printNote(note, program);
  writeInstrumentTables(bundle, options.debug);
  writeDumps(arguments.models[0], arguments.dumps, options);
  if (arguments.verbose) printSizes(bundle);
}

}  // namespace
}  // namespace ingot::model_compiler

int main(int argc, char** argv) {
  ingot::cli::handleSignals();
  return ingot::cli::runProgram(ingot::model_compiler::program, [&] {
    ingot::model_compiler::runCommandLine({argv + (argc > 0 ? 1 : 0), argv + argc});
    return 0;
  });
}
