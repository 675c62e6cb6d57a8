#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "ingot/debug_options.h"
#include "schedule/observation/observe.h"

namespace ingot {

struct ShownOperand {
  /// Null unless it is one of the model's tensors.
  SharedName name;
  TensorType type;
  bool isConstant = false;
};

/// What the application is told of a layer.
struct ShownLayer {
  const Call* call = nullptr;
  std::string entry;
  int id = 0;
  std::string name;
  std::string kind;
  int kindNumber = 0;
  std::vector<ShownOperand> inputs;
  std::vector<ShownOperand> outputs;

  /// The inputs, then the outputs.
  std::vector<ShownOperand> operands() const;
};

/// What debugging adds to a bundle. It is valid while the entries' programs stay where they are.
struct Debugging {
  DebugPlan plan;
  /// For the header.
  std::string declarations;
  /// What the probes call, and so the stack bound leaves out: functions' names, or words.
  std::vector<std::string> callees;
  /// Texts by their file's name: those that go into the bundle's folder, and those that are the caller's to place.
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> looseFiles;
  /// The names of those in shipped/ that go with them.
  std::vector<std::string> shippedFiles;
};

/// One way to look at layers' operands as a bundle runs.
struct Instrument {
  LayerChoice choice;
  /// Adds a probe for each layer that was chosen, and whatever explains them. It is called if the choice is enabled.
  std::function<void(const std::string& bundle, std::vector<ShownLayer> layers, Debugging& debugging)> attach;
};

/// The layers whose operands any of them looks at. Empty if there can be none.
LayerFilter observedLayers(const std::vector<Instrument>& instruments);

/// The programs were scheduled with `observedLayers(instruments)`. Refuses a choice of a layer that does not exist.
Debugging planDebugging(const std::string& bundle, std::span<const EntryPoint> entries, bool debugInfo,
                        const std::vector<Instrument>& instruments);

inline std::string listingFileOf(const std::string& bundle) { return bundle + ".program.txt"; }

}  // namespace ingot
