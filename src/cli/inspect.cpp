#include <utility>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/print.h"

namespace ingot::cli {

void inspectCommand(const ModelArguments& arguments) {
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

}  // namespace ingot::cli
