#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "ingot/compile.h"

namespace ingot::cli {

/// What `compile` compiles: MODEL, or each `--entry`. A model flag is for the entry before it, or else for all.
class EntryArguments {
 public:
  void addFlags(Command& command);

  /// A lone MODEL is named `name`.
  std::vector<Entry> entries(const std::string& name) const;
  /// `name`, or else that of MODEL's file.
  std::string bundleName(const std::string& name) const;

 private:
  struct Listed {
    std::string name;
    std::string path;  ///< Empty for MODEL.
    ModelOptions options;
  };

  void addEntry(const std::string& text);

  std::string path_;
  ModelOptions common_;
  std::vector<Listed> listed_;
};

}  // namespace ingot::cli
