#include "cli/dump_arguments.h"

#include <fmt/format.h>

#include "support/error.h"

namespace ingot::cli {
namespace {

std::string dumpText(const std::vector<Entry>& entries, const std::string& name, const DumpArguments& arguments,
                     CompileOptions options) {
  const DumpFormat format = arguments.format.value_or(DumpFormat::Text);
  if (arguments.pass && arguments.stage) usageError("give --dump or --dump-after, not both");
  if (arguments.stage && format == DumpFormat::Text) return dumpEntries(entries, *arguments.stage, options, name);
  if (entries.size() > 1) usageError("--dump shows one entry at a time");
  const ModelSource& model = entries.front().model;
  options.model = entries.front().options;
  if (arguments.pass) return dumpAfter(model, *arguments.pass, format, options);
  if (!arguments.stage) usageError("--dump-format needs --dump or --dump-after");
  const Stage stage = *arguments.stage;
  if (stage != Stage::Imported && stage != Stage::Graph) usageError("only a graph can be dumped for Graphviz");
  return dumpAfter(model, stage == Stage::Imported ? "import" : "optimize", format, options);
}

}  // namespace

void DumpArguments::addFlags(Command& command) {
  command.group = "Dumps";
  command.addChoice<Stage>("--dump", "Print the model at one stage, and write no bundle", stage,
                           {{"imported", Stage::Imported},
                            {"graph", Stage::Graph},
                            {"program", Stage::Program},
                            {"llvm", Stage::Llvm},
                            {"asm", Stage::Assembly}});
  command.add(Flag::Kind::Single, "--dump-after", "PASS", "The same after a pass, after its Nth run (PASS:N), or all",
              [this](const std::string& name) { pass = name; });
  command.addChoice<DumpFormat>("--dump-format", "Of a graph (default: text)", format,
                                {{"text", DumpFormat::Text}, {"dot", DumpFormat::Graphviz}});
  command.addSwitch("--list-passes", "Print the names that --dump-after takes", listsPasses);
}

void printPasses() { fmt::print("{}\n", fmt::join(passNames(), "\n")); }

void printDump(const std::vector<Entry>& entries, const std::string& name, const DumpArguments& arguments,
               const CompileOptions& options) {
  fmt::print("{}", dumpText(entries, name, arguments, options));
}

}  // namespace ingot::cli
