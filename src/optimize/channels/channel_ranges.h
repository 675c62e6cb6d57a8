#pragma once

#include <span>
#include <vector>

#include "graph/value_range.h"
#include "optimize/channels/channel_sets.h"

namespace ingot::passes {

/// The range of each channel of the sets' members.
class ChannelRanges {
 public:
  ChannelRanges(const Graph& graph, std::span<const ChannelSet> sets);

  /// For any value; one whose last extent is 1 is repeated.
  std::vector<ValueRange> of(Value value, int64_t channels) const;

 private:
  std::vector<ValueRange> compute(const Node& node) const;
  std::vector<ValueRange> beforeExpression(const Node& node) const;

  std::vector<std::vector<ValueRange>> ranges_;
};

}  // namespace ingot::passes
