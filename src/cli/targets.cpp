#include "cli/commands.h"
#include "cli/json.h"
#include "cli/print.h"

namespace ingot::cli {
namespace {

void listTargets(const bool& json) {
  if (json) return printJson(targets());
  Table table("kl");
  for (const TargetInfo& target : targets()) table.add({target.name, target.description});
  table.print();
}

}  // namespace

Command targetsCommand() {
  Command command{"targets", "List the presets for --target", {"ingot targets", "ingot targets --json"}};
  addJsonFlag(command, command.runs(listTargets));
  return command;
}

}  // namespace ingot::cli
