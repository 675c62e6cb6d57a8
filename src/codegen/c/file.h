#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "codegen/c/helpers.h"
#include "codegen/codegen.h"
#include "lower/module.h"

namespace ingot::c {

struct FunctionHead {
  std::string name;
  Prototype prototype;
  bool givesStatus = true;
};

/// What the functions of a C file share, and the text that they make together.
struct File {
  Helpers helpers;
  /// Each after those that it calls.
  std::string functions;
  /// Their names, by their types and values.
  std::map<std::pair<std::string, std::string>, std::string> arrays;
  /// Of the functions that the header does not declare, by name.
  std::map<std::string, std::string> prototypes;
  /// Those of the application and of the C library.
  std::set<std::string> imports;
  std::set<std::string> libmFunctions;
  bool usesStdio = false;
  /// It shares structures with the application, so the widths of `int` and of pointers must be the target's.
  bool dependsOnWidths = false;

  /// Gives the array's name.
  std::string addArray(const Tensor& contents);
  std::string text(const Target& target, const CodegenOptions& options) const;
};

}  // namespace ingot::c
