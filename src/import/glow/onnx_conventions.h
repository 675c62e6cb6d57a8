// How Glow reads an ONNX model.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "import/import.h"
#include "import/onnx/model.h"

namespace ingot::onnx {
class Scope;
}

namespace ingot::glow {

/// Checks -model-input and -onnx-define-symbol against the model, and puts them in the importer's terms.
ImportOptions resolveInputs(const onnx::GraphProto& model, ImportOptions options, std::vector<std::string>& notes);

/// Imports recurrent layers so that each inference goes on from where the last one ended.
class RecurrentStates {
 public:
  static bool isRecurrent(const onnx::NodeProto& node);
  /// This must outlive the scope's use.
  void importNode(onnx::Scope& scope, onnx::NodeProto node);

 private:
  std::string_view newName();

  std::deque<std::string> names_;
};

/// Orders the inputs of the graph that was imported from `model`, and names its placeholders.
void arrangePlaceholders(Graph& graph, const onnx::GraphProto& model, const GlowModelOptions& options);

}  // namespace ingot::glow
