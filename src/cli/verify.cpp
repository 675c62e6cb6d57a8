#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/print.h"
#include "ingot/run.h"
#include "support/error.h"

namespace ingot::cli {

void verifyCommand(const VerifyArguments& arguments) {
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

}  // namespace ingot::cli
