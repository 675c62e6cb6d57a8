#include "cli/commands.h"
#include "cli/print.h"

namespace ingot::cli {
namespace {

void listTargets() {
  Table table("ll");
  for (const TargetInfo& target : targets()) table.add({target.name, target.description});
  table.print();
}

}  // namespace

Command targetsCommand() { return {.name = "targets", .summary = "List the presets for --target", .run = listTargets}; }

}  // namespace ingot::cli
