// What makes `compile` print a model part of the way through, and write no bundle.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "ingot/compile.h"
#include "ingot/dump.h"

namespace ingot::cli {

struct DumpArguments {
  std::optional<Stage> stage;
  std::optional<std::string> pass;
  std::optional<DumpFormat> format;
  bool listsPasses = false;

  void addFlags(Command& command);
  bool isWanted() const { return stage || pass || format; }
};

void printPasses();
void printDump(const std::vector<Entry>& entries, const std::string& name, const DumpArguments& arguments,
               const CompileOptions& options);

}  // namespace ingot::cli
