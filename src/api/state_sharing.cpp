#include "api/state_sharing.h"

#include <algorithm>
#include <map>
#include <set>

#include "import/decompose/noise.h"
#include "optimize/rewriter.h"
#include "support/error.h"
#include "support/wildcard.h"

namespace ingot {
namespace {

const State& stateNamed(const Graph& graph, const std::string& name) {
  return *std::ranges::find(graph.states, name, &State::name);
}

bool isNamedBy(std::span<const std::string> patterns, const std::string& state) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return matchWildcard(pattern, state).has_value(); });
}

/// Null for a dense state.
const op::Slide* ringOf(const State& state) {
  const auto* slide = state.next.node->as<op::Slide>();
  return slide && slide->ring ? slide : nullptr;
}

/// Empty if they can lie in one place.
std::string differenceOf(const State& a, const State& b) {
  if (a.initial.type() != b.initial.type())
    return fmt::format("it is {} in one and {} in the other", toString(a.initial.type()), toString(b.initial.type()));
  if (a.initial != b.initial) return "they give it different initial values";
  if (!ringOf(a) != !ringOf(b)) return "only one of them can keep it in a ring";
  if (ringOf(a) && (ringOf(a)->axis != ringOf(b)->axis || ringOf(a)->ring->order != ringOf(b)->ring->order))
    return "their rings run along different axes";
  return {};
}

/// A state does not know its scale, which follows from those of the layers.
bool areQuantizedAlike(std::span<const QuantizationInfo::Layer> a, std::span<const QuantizationInfo::Layer> b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.precision == y.precision && x.low == y.low && x.high == y.high;
  });
}

Graph withRings(const Graph& graph, const std::map<std::string, op::Slide::Ring>& rings) {
  return passes::rewrite(graph, [&](passes::Rewriter& rewriter, const Node& node) -> passes::Replacement {
    if (!node.as<op::Slide>()) return {};
    const auto ring = rings.find(std::ranges::find(graph.states, rewriter.original().result(), &State::next)->name);
    if (ring == rings.end()) return {};
    op::Slide slide = *node.as<op::Slide>();
    slide.ring = ring->second;
    return rewriter.add(slide, node.operands).allResults();
  });
}

}  // namespace

void StateSharing::add(size_t source, const ModelInfo& model) {
  Origin& origin = origins_.emplace_back(Origin{source, model.signature});
  for (const TensorInfo& state : model.states) {
    if (!state.signatureName.empty()) origin.ports.insert(state.name);
    if (state.scale) origin.scales[state.name] = {*state.scale, state.zeroPoint};
  }
  origin.streams =
      std::ranges::any_of(model.inputs, [](const TensorInfo& input) { return input.streaming.has_value(); });
  if (model.quantization) origin.quantizedLayers = model.quantization->layers;
}

std::vector<SharedState> StateSharing::find(std::span<const Graph> graphs,
                                            std::span<const std::string> patterns) const {
  // By name, and for one that the user has not named, by model.
  std::map<std::pair<std::string, size_t>, std::vector<size_t>> holders;
  for (size_t entry = 0; entry < origins_.size(); ++entry) {
    for (const State& state : graphs[entry].states)
      holders[{state.name, isNamedBy(patterns, state.name) ? 0 : origins_[entry].source}].push_back(entry);
  }
  std::vector<SharedState> shared;
  for (const auto& [key, entries] : holders) {
    std::set<std::string> signatures;
    bool changes = false;
    for (const size_t entry : entries) {
      const State& state = stateNamed(graphs[entry], key.first);
      signatures.insert(origins_[entry].hasVariable(key.first) ? origins_[entry].signature : "");
      changes |= state.next != state.current;
    }
    const bool isVariable = changes && signatures.size() > 1 && !signatures.contains("");
    if (entries.size() > 1 && (isNamedBy(patterns, key.first) || isVariable)) shared.push_back({key.first, entries});
  }
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(shared, [&](const auto& state) { return matchWildcard(pattern, state.name).has_value(); }))
      usageError("--share-state names '{}', but no two entries have such a state", pattern);
  }
  return shared;
}

void StateSharing::checkStreams(std::span<const Graph> graphs, std::span<const std::string> entryNames, size_t a,
                                size_t b, std::span<const std::string> patterns) const {
  if (!origins_[a].streams || !origins_[b].streams || origins_[a].source != origins_[b].source) return;
  for (const State& state : graphs[a].states) {
    if (!isNamedBy(patterns, state.name) || std::ranges::count(graphs[b].states, state.name, &State::name) > 0)
      continue;
    unsupported(
        "the entries '{}' and '{}' cannot continue one stream: with their blocks, only the first has the state '{}'",
        entryNames[a], entryNames[b], state.name);
  }
}

std::string StateSharing::differenceInScale(const State& state, size_t a, size_t b) const {
  const Origin& first = origins_[a];
  const Origin& second = origins_[b];
  const std::string& name = state.name;
  if (!isInteger(state.initial.dtype()) || name == seedName) return {};
  if (!areQuantizedAlike(first.quantizedLayers, second.quantizedLayers))
    return "--quantize gives it a scale in each, so they need the same model, calibration and quantising flags";
  // LiteRT passes a variable's bytes from one signature to another as they are.
  if (first.source == second.source && first.hasVariable(name) && second.hasVariable(name)) return {};
  if (first.scales.contains(name) && second.scales.contains(name)) {
    const auto [scale, zeroPoint] = first.scales.at(name);
    const auto [otherScale, otherZeroPoint] = second.scales.at(name);
    if (scale == otherScale && zeroPoint == otherZeroPoint) return {};
    return fmt::format("its scale and zero point are {:.9g} and {} in one, and {:.9g} and {} in the other", scale,
                       zeroPoint, otherScale, otherZeroPoint);
  }
  if (first.source != second.source && (first.streams || second.streams) && first.quantizedLayers.empty() &&
      sizeOf(state.initial.dtype()) <= 2)
    return "a quantised stream's history has the scales of its model, so they need the same one";
  return {};
}

std::vector<SharedState> StateSharing::settle(std::span<Graph> graphs, std::span<const std::string> entryNames,
                                              std::span<const std::string> patterns) const {
  const std::vector<SharedState> shared = find(graphs, patterns);
  std::vector<std::map<std::string, op::Slide::Ring>> rings(graphs.size());
  for (const auto& [name, entries] : shared) {
    const State& first = stateNamed(graphs[entries[0]], name);
    op::Slide::Ring ring;
    for (const size_t entry : entries) {
      const State& state = stateNamed(graphs[entry], name);
      checkStreams(graphs, entryNames, entries[0], entry, patterns);
      checkStreams(graphs, entryNames, entry, entries[0], patterns);
      std::string difference = differenceInScale(state, entries[0], entry);
      if (difference.empty()) difference = differenceOf(first, state);
      if (!difference.empty()) {
        unsupported("the entries '{}' and '{}' cannot share the state '{}': {}", entryNames[entries[0]],
                    entryNames[entry], name, difference);
      }
      if (const op::Slide* slide = ringOf(state))
        ring = {std::max(ring.block, slide->ring->block), std::max(ring.piece, slide->ring->piece), slide->ring->order};
    }
    for (const size_t entry : ringOf(first) ? entries : std::vector<size_t>()) rings[entry][name] = ring;
  }
  for (size_t entry = 0; entry < graphs.size(); ++entry) {
    if (!rings[entry].empty()) graphs[entry] = withRings(graphs[entry], rings[entry]);
  }
  return shared;
}

void refuseWithoutReset(std::span<const Graph> graphs, std::span<const SharedState> shared) {
  if (!shared.empty()) usageError("the state '{}' is shared, so the bundle needs a reset entry", shared[0].name);
  for (const Graph& graph : graphs) {
    const auto ring = std::ranges::find_if(graph.states, ringOf);
    if (ring != graph.states.end())
      usageError("the state '{}' is a ring, so the bundle needs a reset entry", ring->name);
  }
}

}  // namespace ingot
