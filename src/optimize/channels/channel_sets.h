// A channel is an index along a tensor's last axis.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace ingot::passes {

/// Whether the node is a convolution or matrix product that weighs all input channels by one constant filter, whose
/// last two axes are the input and the output channel.
bool mixesChannels(const Node& node);
/// For a member of a set: whether the last axis of operand `index` has the result's channels.
bool followsChannels(const Node& node, size_t index);

/// Whether a tap of a convolution ever falls on padding.
bool seesPadding(const Node& node);

/// Tensors that must all have the same channels, because nodes keep channels between them.
struct ChannelSet {
  int64_t channels = 0;
  std::vector<const Node*> members;
  /// The nodes that mix a member's channels.
  std::vector<const Node*> readers;
};

/// The sets that nothing else makes or uses, and that are therefore free to lose channels; in the graph's order.
std::vector<ChannelSet> findFreeChannelSets(const Graph& graph);

}  // namespace ingot::passes
