#include "ingot/run.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/whole_signals.h"
#include "support/bytes.h"
#include "support/error.h"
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
  bool json = false;
};

void printValues(const TensorInfo& output, const Array& array) {
  constexpr int64_t mostShown = 1024;
  constexpr int64_t mostInLine = 16;
  const int64_t count = elementsOf(array);
  const int64_t row = array.shape.empty() || array.shape.back() == 1 ? count : array.shape.back();
  fmt::print("{}: {}", styled(printable(output.name), Style::Accent), typeText(array.dtype, array.shape));
  if (!output.labels.empty()) fmt::print(", {}", printable(labelsText(output.labels)));
  for (int64_t i = 0; i < std::min(count, mostShown); ++i) {
    fmt::print("{} {}", i % row % mostInLine == 0 ? "\n " : "", elementText(array, i));
  }
  if (count > mostShown) fmt::print("\n  ... and {} more; -o DIR saves them all", grouped(count - mostShown));
  fmt::print("\n");
}

std::vector<Array> runSteps(Session& session, const InputFiles& inputs, std::optional<int64_t> steps) {
  std::vector<Array> outputs;
  ProgressLine progress;
  for (int64_t step = 0; step < steps.value_or(1); ++step) {
    progress.show(steps ? fmt::format("running step {} of {}", step + 1, *steps) : "running");
    const std::vector<Array> results = session.run(inputs.at(step));
    if (step == 0) outputs = results;
    for (size_t i = 0; step > 0 && i < results.size(); ++i) {
      if (results[i].shape != outputs[i].shape) {
        invalid("the output '{}' is {} in step 1 and {} in step {}, so --steps cannot stack it",
                session.info().outputs[i].name, typeText(outputs[i].dtype, outputs[i].shape),
                typeText(results[i].dtype, results[i].shape), step + 1);
      }
      std::ranges::copy(results[i].data, std::back_inserter(outputs[i].data));
    }
  }
  for (Array& output : outputs) {
    if (steps) output.shape.insert(output.shape.begin(), *steps);
  }
  return outputs;
}

/// NumPy spells the header differently.
bool isSavedOutput(std::string_view contents) { return asText(encodeNpy(decodeNpy(asBytes(contents)))) == contents; }

/// Gives the files' paths.
std::vector<std::string> saveOutputs(const std::vector<Array>& outputs, const std::filesystem::path& folder) {
  OutputFiles files(folder);
  std::vector<std::string> paths;
  for (const Array& output : outputs) {
    const std::string name = fmt::format("output{}.npy", paths.size());
    files.retire(name, isSavedOutput);
    files.add(name, encodeNpy(output));
    paths.push_back((folder / name).string());
  }
  files.commit();
  return paths;
}

void printOutputs(const ModelInfo& model, const std::vector<Array>& outputs, const std::vector<std::string>& files) {
  Table table("kl");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs[i].name;
    if (files.empty()) {
      printValues(model.outputs[i], outputs[i]);
    } else {
      table.add({files[i], fmt::format("{}: {}", name, typeText(outputs[i].dtype, outputs[i].shape))});
    }
  }
  table.print();
}

void runModel(const RunArguments& arguments) {
  // A wrong input is refused before the wait for the compiler.
  ParsedModel parsed = parse(arguments.model);
  const ModelInfo model = parsed.info();
  printNotes(model);
  const bool cutsSignals = isStreamed(model) && !arguments.steps;
  const InputFiles inputs(cutsSignals ? withWholeSignals(model) : model, arguments.inputs, arguments.steps.value_or(1));
  Session session =
      withProgress(arguments.model.options, [&](const auto& options) { return Session(std::move(parsed), options); });

  const std::vector<Array> outputs =
      cutsSignals ? runInBlocks(session, inputs.at(0)) : runSteps(session, inputs, arguments.steps);
  std::vector<std::string> files;
  if (!arguments.folder.empty()) files = saveOutputs(outputs, arguments.folder);
  arguments.json ? printJson(model, outputs, files) : printOutputs(model, outputs, files);
}

}  // namespace

Command runCommand() {
  Command command{"run",
                  "Compile a model and run it, here or on an emulator",
                  {"ingot run net.tflite -i x.npy", "# Take the inputs from an archive, and save the outputs",
                   "ingot run net.onnx -i inputs.npz -o results", "# Run 10 raw frames on an emulated microcontroller",
                   "ingot run net.tflite -i frames.bin --steps 10 --target cortex-m4"}};
  RunArguments& arguments = command.runs(runModel);
  addInputFlag(command, arguments.inputs);
  command.addText("-o,--output", "DIR", "Save output0.npy, output1.npy, ... there instead of printing",
                  arguments.folder);
  addStepsFlag(command, arguments.steps);
  addJsonFlag(command, arguments.json);
  addModelArguments(command, arguments.model);
  return command;
}

}  // namespace ingot::cli
