// What each node of an optimised float graph is to the quantiser.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"
#include "optimize/formula.h"

namespace ingot::quantizer {

/// Whether it is a tensor of floats that integers may stand for.
bool isReal(Value value);

/// The extent of the last axis, along which scales may differ; 1 for a line that is too long to be channels.
int64_t channelsOf(Value value);

enum class Role : uint8_t {
  Other,  ///< An input, a constant, or a node that has nothing to do with reals.
  Move,   ///< Picks, repeats or rearranges reals, and so works on the stored integers as they are.
  Loop,   ///< Its body is quantised too.
  Layer,  ///< Computes, in integers or in float.
};

Role roleOf(const Node& node);

/// In order, with the nodes of a `Role::Loop`'s body before it. `owner` is the graph or body that has the node.
void forEachOpenNode(const Graph& graph, const std::function<void(const Graph& owner, const Node&)>& visit);
std::vector<const Node*> layersOf(const Graph& graph);

/// Of a reduction or a pool.
std::optional<Combiner> combinerOf(const Node& node);
bool isProduct(const Node& node);
int64_t groupsOf(const Node& product);
/// Whether it is a product of a computed tensor and one constant matrix or filter.
bool hasWeights(const Node& node);
/// Whether a layer has an integer form. One that rounds or compares for equality has none, as its results would jump.
bool canBeInteger(const Node& node);
/// The largest among the values of a part of the formula; nothing unless it is constant.
std::optional<double> magnitudeOf(const passes::Formula& formula, const Expr& part);
/// The reals whose least error makes its formula jump: those that it turns into int32 or int64 unscaled, as it would
/// indices, those that it matches with a constant other than 0, and whole numbers if it rounds or tests for equality.
std::vector<Value> codesReadBy(const Node& node, const std::function<bool(Value)>& isWhole);

/// What a mask puts beyond its length, if the node is one and that is specified.
std::optional<double> fillOfMask(const Node& node);
/// Whether it puts one number of its own in every channel, as padding does.
bool storesFiller(const Node& node);

/// The nodes that read each value, bodies included. Null stands for an output, or a state's next value.
using Readers = std::unordered_map<Value, std::vector<const Node*>>;
Readers readersOf(const Graph& graph);

/// The model's inputs, and their moves.
std::unordered_set<Value> featuresOf(const Graph& graph);

/// The model's name for the value, if it has one.
std::string tensorNameOf(const Graph& owner, Value value);
/// For people: the first of the model's nodes that it computes.
std::string layerNameOf(const Graph& owner, const Node& node);

}  // namespace ingot::quantizer
