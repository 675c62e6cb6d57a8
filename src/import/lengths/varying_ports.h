#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/input_options.h"
#include "import/lengths/length_builder.h"

namespace ingot {

/// Applies `--dim SYMBOL=A..B` to a model's inputs, and gives each output that varies its length. A state that has such
/// a dimension, which no input has, is a cache: it starts empty, and keeps its length in a state of its own.
class VaryingPorts {
 public:
  /// Both must outlive this.
  VaryingPorts(GraphBuilder& builder, const ImportOptions& options) : lengths_(builder), options_(options) {}

  /// Adds the lengths after the model's inputs, and gives those their extents.
  void declareInputs(const std::vector<DeclaredInput>& declared, std::vector<Value>& values);
  /// Gives what to add as the output, or to update the states with that it feeds.
  Value prepareOutput(const std::string& name, Value value);
  /// After the model's outputs.
  void addOutputLengths();
  /// Says which axes vary, and makes room in each cache for what one inference appends.
  Graph finish(Graph graph) const;

 private:
  struct Symbol {
    Quantity length;
    /// Of a cache's length.
    Value state;
    std::optional<Quantity> next;
  };

  struct StatePort {
    Value current;
    Extents extents;
    /// With all that may have been appended.
    Value next;
  };

  bool isState(const std::string& input) const;
  Symbol addSymbol(const std::string& name, LengthRange range, bool isOfCache);
  Value nextOfState(const std::string& name, Value value);

  LengthBuilder lengths_;
  const ImportOptions& options_;
  std::map<std::string, Symbol> symbols_;
  std::map<std::string, StatePort> states_;
  /// By name; an input and an output may share one.
  std::map<std::string, std::vector<VaryingAxis>> axesOfInputs_;
  std::map<std::string, std::vector<VaryingAxis>> axesOfOutputs_;
  std::vector<std::pair<std::string, Quantity>> outputLengths_;
};

}  // namespace ingot
