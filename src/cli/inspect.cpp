#include <utility>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/json.h"
#include "cli/print.h"

namespace ingot::cli {
namespace {

struct InspectArguments {
  ModelArguments model;
  bool json = false;
};

void inspectModel(const InspectArguments& arguments) {
  const ModelInfo model = inspect(arguments.model.path, arguments.model.options.model);
  printNotes(model);
  if (arguments.json) return printJson(model);
  Table table("kl");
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
  Command command{"inspect",
                  "Show a model's inputs, outputs and operators",
                  {"ingot inspect net.tflite", "# The shapes and MACs for one size of an open input",
                   "ingot inspect open.onnx --input-shape image=1x3x224x224 --json"}};
  InspectArguments& arguments = command.runs(inspectModel);
  ModelArguments& model = arguments.model;
  addJsonFlag(command, arguments.json);
  command.addRequired("MODEL", "An ONNX or TFLite file", model.path);
  addModelFlags(command, [&model]() -> ModelOptions& { return model.options.model; });
  return command;
}

}  // namespace ingot::cli
