// Glow's -onnx-export-rnn-states.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "import/dialect.h"
#include "import/onnx/model.h"

namespace ingot::glow {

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

/// Those of a recurrent layer, before they are made legal and unique.
std::vector<std::string> stateNamesOf(const onnx::NodeProto& node);

}  // namespace ingot::glow
