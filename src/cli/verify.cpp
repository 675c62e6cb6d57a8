#include <charconv>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "ingot/run.h"
#include "support/error.h"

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
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), field);
    if (error == std::errc() && end == text.data() + text.size() && field >= 0 && field <= highest) return;
    usageError("{} takes a number from 0 to {}, not '{}'", flag, highest, text);
  };
}

std::vector<std::vector<Array>> inputsToVerify(const VerifyArguments& arguments, const ModelInfo& model) {
  const bool seeded = arguments.inputs.empty();
  const int64_t count = arguments.steps.value_or(seeded && !model.states.empty() ? 3 : 1);
  std::optional<InputFiles> files;
  if (!seeded) files.emplace(model, arguments.inputs, count);
  std::vector<std::vector<Array>> steps;
  for (int64_t i = 0; i < count; ++i) steps.push_back(files ? files->at(i) : seededInputs(model, arguments.seed + i));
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
  const ModelInfo& model = parsed.info();
  printNotes(model);
  const std::vector<std::vector<Array>> steps = inputsToVerify(arguments, model);
  const Verification result = withProgress(arguments.model.options, [&](const auto& options) {
    return verify(parsed, options, steps, arguments.tolerance,
                  arguments.inputs.empty() ? std::optional(arguments.seed) : std::nullopt);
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
