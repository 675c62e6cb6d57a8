// Where a huge number is a mask, which only has to lose to the others, and so needs no room in a scale.
#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"
#include "optimize/formula.h"

namespace ingot::quantizer {

/// A softmax's scores, and the tensors that go into those alone. A huge negative number among them is a mask, for which
/// a far smaller one does as well.
std::unordered_set<Value> scoresOf(const Graph& graph);
constexpr double leastMask = 1e4;
constexpr double softMask = 128;
/// The constants of a formula of scores that hold masks. A factor is one only if what it multiplies is a whole number,
/// as in (1 - x) * -1e4.
std::vector<Expr> masksIn(const passes::Formula& formula, const std::function<bool(Value)>& isWhole);
/// Whether its formula may have any.
bool hasMaskConstant(const Node& node);
/// The tensors of which only the maxima, or only the minima, are used. Those are stored alike, so the values that lose
/// to them need no room.
std::unordered_set<Value> candidatesOf(const Graph& graph, Combiner extreme);
/// The tensors that only maxima and minima read, whatever formulas follow those. Their infinities may saturate.
std::unordered_set<Value> operandsOfExtremes(const Graph& graph);

}  // namespace ingot::quantizer
