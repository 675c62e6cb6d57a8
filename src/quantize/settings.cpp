#include "quantize/settings.h"

#include <algorithm>
#include <numeric>

#include "support/error.h"
#include "support/suggestion.h"

namespace ingot::quantizer {
namespace {

bool matchesName(std::string_view pattern, std::string_view name) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
}

/// The kernels keep two weights in a byte only for these, so the others have nothing to gain.
bool suitsFourBits(const Node& layer) {
  constexpr int64_t fewestWeights = 512;
  return hasWeights(layer) && groupsOf(layer) == 1 && layer.operands[1].type().elements() >= fewestWeights;
}

bool hasPart(const Node& node, const std::function<bool(const Expr&)>& holds) {
  return expressionOf(node.op) && std::ranges::any_of(partsOf(*expressionOf(node.op)), holds);
}

/// Whether the node's result is a power spectrum, or the sums of one in bands. If so, adds the layers on the way.
bool tracePower(const Node& node, int products, int depth, std::unordered_set<const Node*>& layers) {
  const auto isSquare = [](const Expr& x) {
    return x.op() == ScalarOp::Mul && sameStructure(x.operands()[0], x.operands()[1]);
  };
  bool found = node.as<op::Fourier>() || hasPart(node, isSquare);
  const bool passesOn =
      roleOf(node) == Role::Move || node.as<op::Map>() || node.as<op::Reduce>() || (isProduct(node) && products-- > 0);
  for (size_t i = 0; !found && passesOn && depth > 0 && i < node.operands.size(); ++i)
    found = isReal(node.operands[i]) && tracePower(*node.operands[i].node, products, depth - 1, layers);
  if (found) layers.insert(&node);
  return found;
}

/// A logarithm tells apart powers that are many orders of magnitude below the largest, which no fixed point holds.
std::unordered_set<const Node*> logarithmsOfPowers(const Graph& graph) {
  constexpr int deepest = 8;
  std::unordered_set<const Node*> layers;
  for (const Node* layer : layersOf(graph)) {
    if (hasPart(*layer, [](const Expr& x) { return x.op() == ScalarOp::Log; })) tracePower(*layer, 1, deepest, layers);
  }
  return layers;
}

}  // namespace

LayerSettings firstSettings(const Graph& graph, const QuantizeOptions& options) {
  LayerSettings settings;
  const std::unordered_set<const Node*> powers = logarithmsOfPowers(graph);
  std::vector<std::string> known;
  std::vector<std::string> unused = options.keepFloat;
  forEachOpenNode(graph, [&](const Graph& owner, const Node& node) {
    if (roleOf(node) != Role::Layer) return;
    std::vector<std::string> names = node.sources;
    names.emplace_back(nameOf(node.op));
    names.push_back(layerNameOf(owner, node));
    for (const Value result : node.allResults()) names.push_back(tensorNameOf(owner, result));
    const auto isNamed = [&](const std::string& pattern) {
      return std::ranges::any_of(names,
                                 [&](const std::string& name) { return !name.empty() && matchesName(pattern, name); });
    };
    LayerSetting& setting = settings[&node];
    if (!canBeInteger(node) || powers.contains(&node) || std::ranges::any_of(options.keepFloat, isNamed)) {
      setting.precision = Precision::Float;
    } else {
      setting.precision = options.type == Quantize::Int16 ? Precision::Int16 : Precision::Int8;
      if (suitsFourBits(node)) setting.weightBits = options.weightBits;
    }
    std::erase_if(unused, isNamed);
    known.insert(known.end(), names.begin(), names.end());
  });
  if (!unused.empty()) {
    usageError("--keep-float names '{}', but no layer that computes has that name{}; --report lists the layers",
               unused[0], suggestion(unused[0], known));
  }
  return settings;
}

bool raiseLayers(const Graph& graph, std::span<const double> blame, double share, LayerSettings& settings) {
  const std::vector<const Node*> layers = layersOf(graph);
  std::vector<size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return settings.at(layers[i]).precision == Precision::Float; });
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return blame[i]; });
  double gone = 0;
  for (const size_t i : order) {
    LayerSetting& setting = settings.at(layers[i]);
    setting.raised = true;
    if (setting.weightBits == 4) {
      setting.weightBits = 8;
    } else {
      setting.precision = setting.precision == Precision::Int8 ? Precision::Int16 : Precision::Float;
    }
    gone += blame[i];
    if (gone >= share) break;
  }
  return !order.empty();
}

std::string describe(const LayerSetting& setting) {
  if (setting.precision == Precision::Float) return "float";
  return fmt::format("{}{}", setting.precision == Precision::Int8 ? "int8" : "int16",
                     setting.weightBits == 4 ? ", 4-bit weights" : "");
}

}  // namespace ingot::quantizer
