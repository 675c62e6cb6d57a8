#include "cli/commands.h"
#include "cli/print.h"

namespace ingot::cli {

void targetsCommand() {
  Table table("ll");
  for (const TargetInfo& target : targets()) table.add({target.name, target.description});
  table.print();
}

}  // namespace ingot::cli
