// Decides how each tensor is stored, and in which form each layer reads it.
//
// Tensors that are moves of each other form a family with one type and zero point. Its channels fall into sets, each
// with a scale of its own. A product folds those into its weights, so nothing is lost to channels of unequal size. A
// reader that cannot use the stored form gets a copy, which is a family of its own.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "quantize/calibrate/statistics.h"
#include "quantize/encoding.h"
#include "quantize/layers.h"
#include "quantize/settings.h"

namespace ingot::quantizer {

/// The types that float inputs and outputs get; nothing leaves them float.
struct PortTypes {
  std::optional<DType> inputs;
  std::optional<DType> outputs;
  bool floatStates = false;
};

struct Plan {
  LayerSettings settings;
  /// Of each real value that is no constant.
  std::unordered_map<Value, Encoding> stored;
  /// For each integer layer, by operand. An operand that is constant or not real has none.
  std::unordered_map<const Node*, std::vector<std::optional<Encoding>>> reads;
  /// By port; nothing for one that stays as it is.
  std::vector<std::optional<Encoding>> inputs;
  std::vector<std::optional<Encoding>> outputs;
  /// The products that compute the softmax before them. They read its operand in its place.
  std::unordered_set<const Node*> attentions;
  /// The products whose filter has other users.
  std::unordered_set<const Node*> sharers;
  std::unordered_set<Value> scores;
  /// The values that are stored as a quantised port is.
  std::unordered_set<Value> feedsPort;

  Value sourceOf(const Node& layer, size_t operand) const {
    return operand == 0 && attentions.contains(&layer) ? layer.operands[0].node->operands[0] : layer.operands[operand];
  }
};

Plan makePlan(const Graph& graph, const Statistics& statistics, LayerSettings settings, const PortTypes& ports);

}  // namespace ingot::quantizer
