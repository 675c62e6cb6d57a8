// Follows run-time lengths through the primitives as an importer adds them, and puts a mask wherever one would mix
// what lies beyond a length into what lies before. The graph stays static, and is right at every length.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "import/lengths/quantities.h"

namespace ingot {

class LengthTracker final : public Interceptor {
 public:
  const Node& add(GraphBuilder& builder, Op op, std::vector<Value> operands) override;
  void bind(Value parameter, Value outer, bool isCarried) override;
  Value leave(GraphBuilder& builder, Value value) override;

  /// Adds a node of whose results nothing is known.
  const Node& addUntracked(GraphBuilder& builder, Op op, std::vector<Value> operands);

  Quantities quantities;
  /// Of the values that have a varying axis.
  std::unordered_map<Value, Extents> extents;
  /// The elements of shapes, and of the small tensors that are computed from them.
  std::unordered_map<Value, std::vector<Quantity>> contents;
  /// How to undo the reshapes that the operator in hand has made: by the extents that some axes got and the shape
  /// that they had, their extents before. Nothing if there are two answers.
  std::map<std::pair<Extents, Shape>, std::optional<Extents>> regroupings;
};

}  // namespace ingot
