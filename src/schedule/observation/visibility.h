// Which tensors a debugger can show at each step of an inference.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/tensor_names.h"
#include "schedule/program.h"

namespace ingot {

/// A tensor that at some time lies whole in one place, with its axes in order.
struct VisibleTensor {
  /// Null for a result that is none of the model's tensors.
  SharedName name;
  View view;
  /// The layer that completes it; none for a placeholder.
  std::optional<int> layer;
};

/// Positions in `Visibility::tensors`.
struct VisibilityChange {
  std::vector<int> lost;
  std::vector<int> gained;
};

struct Visibility {
  /// The inputs, outputs and states come first, and are there from the start.
  std::vector<VisibleTensor> tensors;
  /// What each step has changed once it is over. A gain inside a loop or branch lasts only to the end of that block,
  /// unless the enclosing step repeats it.
  std::unordered_map<const Step*, VisibilityChange> changes;
};

/// The program's memory is planned.
Visibility findVisibility(const Program& program);

}  // namespace ingot
