#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/json.h"
#include "cli/print.h"
#include "cli/quantization.h"

namespace ingot::cli {
namespace {

struct InspectArguments {
  ModelArguments model;
  bool json = false;
};

/// For a `ModelInfo` or a `ModelOutline`.
Table tableAbout(const auto& model) {
  Table table("kl");
  table.add({"format", model.format});
  if (!model.signature.empty()) table.add({"signature", model.signature});
  for (const std::string& other : model.signatures) {
    if (other != model.signature) table.add({"other signature", other});
  }
  return table;
}

void addOperators(Table& table, const std::map<std::string, int>& counts) {
  const char* heading = "operators";
  for (const auto& [name, count] : counts) table.add({std::exchange(heading, ""), fmt::format("{} x {}", count, name)});
}

void printInfo(const ModelInfo& model) {
  Table table = tableAbout(model);
  addTensors(table, model);
  addQuantization(table, model);
  table.add({"weights", grouped(model.weightBytes) + " bytes"});
  table.add({"MACs", grouped(model.macs)});
  addOperators(table, model.operatorCounts);
  table.print();
}

void printOutline(const ModelOutline& model) {
  Table table = tableAbout(model);
  const auto add = [&](const char* role, const DeclaredTensor& tensor) {
    const std::string extents = tensor.shape ? fmt::format("{}", fmt::join(*tensor.shape, ", ")) : "...";
    table.add({role, fmt::format("{}: {}[{}]", bothNames(tensor.name, tensor.signatureName), tensor.dtype, extents)});
  };
  for (const DeclaredTensor& input : model.inputs) add("input", input);
  for (const DeclaredTensor& output : model.outputs) add("output", output);
  addOperators(table, model.operatorCounts);
  table.print();
}

/// A file that has no outline either is left to the refusal, which says why.
void showRefusedModel(const InspectArguments& arguments, const Error& refusal) try {
  const ModelOutline model = outline(arguments.model.path, arguments.model.options.model);
  arguments.json ? printJson(model, refusal) : printOutline(model);
  std::fflush(stdout);
} catch (const Error&) {
  return;
}

void inspectModel(const InspectArguments& arguments) try {
  const ModelInfo model = inspect(arguments.model.path, arguments.model.options.model);
  printNotes(model);
  arguments.json ? printJson(model) : printInfo(model);
} catch (const Error& error) {
  if (error.kind() == Error::Kind::Invalid || error.kind() == Error::Kind::Unsupported)
    showRefusedModel(arguments, error);
  throw;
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
