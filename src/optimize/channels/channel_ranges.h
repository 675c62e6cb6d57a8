#pragma once

#include <span>
#include <vector>

#include "optimize/channels/channel_sets.h"
#include "optimize/range.h"

namespace ingot::passes {

/// The range of each channel of the sets' members.
class ChannelRanges {
 public:
  ChannelRanges(const Graph& graph, std::span<const ChannelSet> sets);

  /// For any value; one whose last extent is 1 is repeated.
  std::vector<Range> of(Value value, int64_t channels) const;

 private:
  std::vector<Range> compute(const Node& node) const;
  std::vector<Range> beforeExpression(const Node& node) const;

  std::vector<std::vector<Range>> ranges_;
};

}  // namespace ingot::passes
