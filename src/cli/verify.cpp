#include <charconv>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/print.h"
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
};

template <typename Number>
Setter numberWithin(const char* flag, Number highest, Number& field) {
  return [flag, highest, &field](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), field);
    if (error == std::errc() && end == text.data() + text.size() && field >= 0 && field <= highest) return;
    usageError("{} takes a number from 0 to {}, not '{}'", flag, highest, text);
  };
}

void verifyModel(const VerifyArguments& arguments) {
  const auto& [path, options] = arguments.model;
  const ModelInfo model = inspect(path, options.model);
  printNotes(model);
  const bool seeded = arguments.inputs.empty();
  const int64_t count = arguments.steps.value_or(seeded && !model.states.empty() ? 3 : 1);
  auto steps = seeded ? std::vector<std::vector<Array>>(count) : readInputs(model, arguments.inputs, count);
  for (int64_t i = 0; seeded && i < count; ++i) steps[i] = seededInputs(model, arguments.seed + i);

  const Verification result = verify(path, options, steps, arguments.tolerance);
  Table table("lll");
  for (const Verification::Output& output : result.outputs) {
    table.add({output.name, output.agrees ? "agrees" : "differs", fmt::format("largest error {:.3g}", output.error)});
  }
  table.print();
  if (result.firstDifference) throw Error(Error::Kind::Internal, *result.firstDifference);
}

}  // namespace

Command verifyCommand() {
  Command command{
      "verify", "Check compiled code against the interpreter", {"ingot verify net.tflite --target cortex-m55"}};
  VerifyArguments& arguments = command.runs(verifyModel);
  addInputFlag(command, arguments.inputs);
  addStepsFlag(command, arguments.steps);
  command.add(Flag::Kind::Single, "--seed", "N", "For the inputs, if none are given",
              numberWithin("--seed", UINT64_MAX, arguments.seed));
  command.add(Flag::Kind::Single, "--tolerance", "X",
              "For floats, as a share of a tensor's largest magnitude (default: 0.0001)",
              numberWithin("--tolerance", 1.0, arguments.tolerance));
  addModelArguments(command, arguments.model);
  return command;
}

}  // namespace ingot::cli
