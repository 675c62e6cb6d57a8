#include <utility>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/print.h"

namespace ingot::cli {
namespace {

void inspectModel(const ModelArguments& arguments) {
  const ModelInfo model = inspect(arguments.path, arguments.options.model);
  printNotes(model);
  Table table("ll");
  table.add({"format", model.format});
  addTensors(table, model);
  table.add({"weights", grouped(model.weightBytes) + " bytes"});
  table.add({"MACs", grouped(model.macs)});
  const char* heading = "operators";
  for (const auto& [name, count] : model.operatorCounts) {
    table.add({std::exchange(heading, ""), fmt::format("{} x {}", count, name)});
  }
  table.print();
}

}  // namespace

Command inspectCommand() {
  Command command{"inspect", "Show a model's inputs, outputs and operators"};
  ModelArguments& model = command.runs(inspectModel);
  command.addRequired("MODEL", "An ONNX or TFLite file", model.path);
  addModelFlags(command, [&model]() -> ModelOptions& { return model.options.model; });
  return command;
}

}  // namespace ingot::cli
