#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/whole_signals.h"
#include "ingot/run.h"
#include "support/error.h"
#include "support/number.h"

namespace ingot::cli {
namespace {

struct VerifyArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  std::optional<int64_t> steps;
  uint64_t seed = 0;
  double tolerance = 1e-4;
  bool json = false;
};

template <typename Number>
Setter numberWithin(const char* flag, Number highest, Number& field) {
  return [flag, highest, &field](const std::string& text) {
    const std::optional number = numberIn<Number>(text);
    if (!number || !(*number >= 0 && *number <= highest))
      usageError("{} takes a number from 0 to {}, not '{}'", flag, highest, text);
    field = *number;
  };
}

std::vector<std::vector<Array>> inputsToVerify(const VerifyArguments& arguments, const ModelInfo& model) {
  std::vector<std::vector<Array>> steps;
  if (isStreamed(model) && !arguments.steps) {
    const std::vector<Array> signals = InputFiles(withWholeSignals(model), arguments.inputs, 1).at(0);
    for (int64_t i = 0, count = countBlocks(model, signals); i < count; ++i)
      steps.push_back(inputsOfBlock(model, signals, i));
    return steps;
  }
  const int64_t count = arguments.steps.value_or(1);
  const InputFiles files(model, arguments.inputs, count);
  steps.reserve(count);
  for (int64_t i = 0; i < count; ++i) steps.push_back(files.at(i));
  return steps;
}

void printAgreement(const Verification& result) {
  Table table("lll");
  for (const Verification::Output& output : result.outputs) {
    table.add({output.name, output.agrees ? "agrees" : "differs", fmt::format("largest error {:.3g}", output.error)},
              output.agrees ? Style::Good : Style::Bad);
  }
  table.print();
}

void verifyModel(const VerifyArguments& arguments) {
  const ParsedModel parsed = parse(arguments.model);
  printNotes(parsed.info());
  std::vector<std::vector<Array>> steps;
  if (!arguments.inputs.empty()) steps = inputsToVerify(arguments, parsed.info());
  const Verification result = withProgress(arguments.model.options, [&](const auto& options) {
    return steps.empty() ? verifySeeded(parsed, options, arguments.seed, arguments.steps, arguments.tolerance)
                         : verify(parsed, options, steps, arguments.tolerance);
  });
  arguments.json ? printJson(result) : printAgreement(result);
  if (result.firstDifference) throw Error(Error::Kind::Internal, *result.firstDifference);
}

}  // namespace

Command verifyCommand() {
  Command command{
      "verify",
      "Check compiled code against the interpreter",
      {"# With seeded inputs, on an emulator", "ingot verify net.tflite --target cortex-m55",
       "# With your own, and the schedule that you will ship", "ingot verify net.tflite -i x.npy --optimize ram"}};
  VerifyArguments& arguments = command.runs(verifyModel);
  addInputFlag(command, arguments.inputs);
  addStepsFlag(command, arguments.steps);
  command.add(Flag::Kind::Single, "--seed", "N", "For the inputs, if none are given",
              numberWithin("--seed", UINT64_MAX, arguments.seed));
  command.add(Flag::Kind::Single, "--tolerance", "X",
              "For floats, as a share of each sum's own terms (default: 0.0001)",
              numberWithin("--tolerance", 1.0, arguments.tolerance));
  addJsonFlag(command, arguments.json);
  addModelArguments(command, arguments.model);
  return command;
}

}  // namespace ingot::cli
