#include "ingot/run.h"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/print.h"
#include "support/output_files.h"

namespace ingot::cli {
namespace {

struct RunArguments {
  ModelArguments model;
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  /// If given, inputs may have, and outputs get, a leading axis of this extent.
  std::optional<int64_t> steps;
  std::string folder;
};

void printValues(const std::string& name, const Array& array) {
  constexpr int64_t mostShown = 1024;
  constexpr int64_t mostInLine = 16;
  const int64_t count = std::reduce(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
  const int64_t row = array.shape.empty() || array.shape.back() == 1 ? count : array.shape.back();
  fmt::print("{}: {}", printable(name), typeText(array.dtype, array.shape));
  for (int64_t i = 0; i < std::min(count, mostShown); ++i) {
    fmt::print("{} {}", i % row % mostInLine == 0 ? "\n " : "", elementText(array, i));
  }
  if (count > mostShown) fmt::print("\n  ... and {} more; -o DIR saves them all", grouped(count - mostShown));
  fmt::print("\n");
}

void runModel(const RunArguments& arguments) {
  Session session(arguments.model.path, arguments.model.options);
  const ModelInfo& model = session.info();
  printNotes(model);

  std::vector<Array> outputs;
  for (const TensorInfo& output : model.outputs) {
    Array& array = outputs.emplace_back(Array{output.dtype, output.shape});
    if (arguments.steps) array.shape.insert(array.shape.begin(), *arguments.steps);
  }
  for (const std::vector<Array>& inputs : readInputs(model, arguments.inputs, arguments.steps.value_or(1))) {
    auto output = outputs.begin();
    for (const Array& result : session.run(inputs)) {
      std::ranges::copy(result.data, std::back_inserter(output++->data));
    }
  }

  if (arguments.folder.empty()) {
    for (size_t i = 0; i < outputs.size(); ++i) printValues(model.outputs[i].name, outputs[i]);
    return;
  }
  OutputFiles files(arguments.folder);
  Table table("ll");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = fmt::format("output{}.npy", i);
    files.add(name, encodeNpy(outputs[i]));
    table.add({(std::filesystem::path(arguments.folder) / name).string(),
               fmt::format("{}: {}", model.outputs[i].name, typeText(outputs[i].dtype, outputs[i].shape))});
  }
  files.commit();
  table.print();
}

}  // namespace

Command runCommand() {
  Command command{
      "run", "Compile a model and run it, here or on an emulator", {"ingot run net.tflite --input features.npy"}};
  RunArguments& arguments = command.runs(runModel);
  addInputFlag(command, arguments.inputs);
  command.addText("-o,--output", "DIR", "Save output0.npy, output1.npy, ... there instead of printing",
                  arguments.folder);
  addStepsFlag(command, arguments.steps);
  addModelArguments(command, arguments.model);
  return command;
}

}  // namespace ingot::cli
