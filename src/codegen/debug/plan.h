// What the code generator adds so that one can see inside a bundle. It shows no LLVM type. The pointers are into the
// programs, and only for looking up.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ingot/debug_options.h"
#include "schedule/observation/visibility.h"

namespace ingot {

struct DebugVariable {
  std::string name;
  Region region = Region::Activations;
  int64_t offset = 0;
  Layout layout;
};

struct StepSource {
  int line = 0;
  std::vector<std::string> labels;
  /// Positions in the function's variables.
  VisibilityChange change;
};

struct FunctionSource {
  int firstLine = 0;
  int lastLine = 0;
  std::vector<DebugVariable> variables;
  /// So many of the first variables have their values from the start.
  size_t placeholders = 0;
};

struct SourceMap {
  std::string file;
  std::unordered_map<const Block*, FunctionSource> functions;
  std::unordered_map<const Step*, StepSource> steps;
};

struct ShownOperand {
  /// Null unless it is one of the model's tensors.
  SharedName name;
  TensorType type;
  bool isConstant = false;
};

/// What the application is told of a layer.
struct ShownLayer {
  std::string entry;
  int id = 0;
  std::string name;
  std::string kind;
  int kindNumber = 0;
  std::vector<ShownOperand> inputs;
  std::vector<ShownOperand> outputs;
};

struct OperandDump {
  std::string path;  ///< Unless it goes to the console.
  std::string heading;
};

/// What surrounds an observed call.
struct Probe {
  std::optional<ShownLayer> callbacks;
  /// None, or one for each input and then each output.
  std::vector<OperandDump> dumps;
};

struct DebugPlan {
  std::optional<SourceMap> source;
  std::unordered_map<const Call*, Probe> probes;
  Callbacks convention = Callbacks::Ingot;
  std::string beforeSymbol;
  std::string afterSymbol;
  GlowDumpOptions::Format dumpFormat = GlowDumpOptions::Format::Console;
};

}  // namespace ingot
