#include "quantize/quantize.h"

#include <cmath>

#include <fmt/format.h>

#include "quantize/measure.h"
#include "quantize/settings.h"
#include "support/error.h"

namespace ingot::quantizer {
namespace {

/// Below the first, the user is told the cause without asking, and below the second what to do.
constexpr double doubtfulSnr = 20;
constexpr double poorSnr = 12;

Executable compileProbe(const Graph& graph, const Workshop& workshop) {
  workshop.announce("compiling the float model");
  return workshop.compile(withOutputs(graph, realValuesOf(graph)));
}

double leastSnr(const QuantizationInfo& info) {
  double least = INFINITY;
  for (const QuantizationInfo::Output& output : info.outputs) least = std::min(least, output.snr.value_or(least));
  return least;
}

/// A function of one byte does not count, since it becomes a table.
bool isRoundedFromFloat(const Encoded& result) {
  const std::vector<Value>& operands = result.value.node->operands;
  if (!result.encoding.isInteger() || operands.size() != 1 || !isFloat(operands[0].dtype())) return false;
  const std::vector<Value>& leaves = operands[0].node->operands;
  return leaves.size() != 1 || sizeOf(leaves[0].dtype()) > 1;
}

std::vector<QuantizationInfo::Layer> describeLayers(const Graph& graph, const Statistics& statistics,
                                                    const LayerSettings& settings, const Converted& converted) {
  std::unordered_map<const Node*, std::string> names;
  forEachOpenNode(graph, [&](const Graph& owner, const Node& node) { names[&node] = layerNameOf(owner, node); });
  std::vector<QuantizationInfo::Layer> layers;
  for (const Node* node : layersOf(graph)) {
    const LayerSetting& setting = settings.at(node);
    layers.push_back({names.at(node), std::string(nameOf(node->op)), describe(setting), setting.raised});
    if (node->results.empty() || !statistics.extremes.contains(node->result())) continue;
    if (setting.precision != Precision::Float && isRoundedFromFloat(converted.values.at(node->result())))
      layers.back().precision += ", float formula";
    layers.back().low = statistics.extremes.at(node->result()).low();
    layers.back().high = statistics.extremes.at(node->result()).high();
  }
  return layers;
}

std::string whyNoLayerSuits(const Graph& graph) {
  for (const auto& node : graph.nodes) {
    const std::string name = layerNameOf(graph, *node);
    const auto isDouble = [](Value x) { return x.dtype() == DType::F64; };
    if (!node->as<op::Constant>() && std::ranges::any_of(node->allResults(), isDouble))
      return fmt::format("'{}' is float64, and only float32 and float16 are quantised", name);
    if (isProduct(*node) && isReal(node->operands[0]) && isInteger(node->operands[1].dtype()))
      return fmt::format("'{}' multiplies floats by integers that are not constant, which stays in float", name);
  }
  for (const Node* layer : layersOf(graph)) {
    // The maps at the ports of a quantised model round.
    if (!expressionOf(layer->op))
      return fmt::format("layers such as '{}' ({}) stay in float", layerNameOf(graph, *layer), nameOf(layer->op));
  }
  return "if the model is quantised already, leave it out";
}

class Quantizer {
 public:
  Quantizer(const Graph& graph, const Request& request, const Workshop& workshop)
      : graph_(graph), request_(request), workshop_(workshop), settings_(firstSettings(graph, request.options)) {
    if (std::ranges::none_of(layersOf(graph), [](const Node* layer) { return canBeInteger(*layer); }))
      invalid("--quantize finds no float layer that integers could compute; {}", whyNoLayerSuits(graph));
  }

  Quantized run() && {
    if (request_.samples) {
      const Executable probe = compileProbe(graph_, workshop_);
      statistics_ = gatherStatistics(graph_, probe, *request_.samples, workshop_);
      for (auto& [value, extremes] : statistics_.extremes) {
        if (request_.sequences.contains(value)) extremes.joinChannels();
      }
      leaveFillersInFloat();
      fitAndMeasure(Judge(graph_, probe, *request_.samples, workshop_));
    } else {
      statistics_ = statisticsOfRanges(graph_, request_.options.ranges);
      fit();
    }
    if (!request_.ports.floatInputs) noteFloatPorts(graph_.inputs, plan_.inputs);
    if (!request_.ports.floatOutputs) noteFloatPorts(graph_.outputs, plan_.outputs);
    noteWidePorts(result_.graph.inputs, plan_.inputs);
    noteWidePorts(result_.graph.outputs, plan_.outputs);
    return std::move(result_);
  }

 private:
  DType wantedType() const { return request_.options.type == Quantize::Int16 ? DType::I16 : DType::I8; }

  void leaveFillersInFloat() {
    const std::unordered_set<Value> features = featuresOf(graph_);
    for (auto& [value, extremes] : statistics_.extremes) {
      if (features.contains(value) && extremes.hugeChannelsAreQuantities()) extremes.smallestHuge = INFINITY;
    }
    const auto hasFillers = [&](Value x) {
      const auto seen = statistics_.extremes.find(x);
      return seen != statistics_.extremes.end() && seen->second.hasFillers();
    };
    for (auto& [layer, setting] : settings_) {
      if (std::ranges::any_of(layer->operands, hasFillers) || std::ranges::any_of(layer->allResults(), hasFillers))
        setting = {.precision = Precision::Float};
    }
  }

  void noteFloatPorts(const std::vector<Port>& ports, const std::vector<std::optional<Encoding>>& encodings) {
    for (size_t i = 0; i < ports.size(); ++i) {
      if (encodings[i] || !statistics_.extremes.contains(ports[i].value)) continue;
      result_.notes.push_back(
          fmt::format("'{}' stays {}, since no scale suits indices, codes, or huge fillers among ordinary values",
                      ports[i].name, nameOf(ports[i].value.dtype())));
    }
  }

  void noteWidePorts(const std::vector<Port>& ports, const std::vector<std::optional<Encoding>>& encodings) {
    for (size_t i = 0; i < ports.size(); ++i) {
      if (!encodings[i] || encodings[i]->dtype == wantedType()) continue;
      result_.notes.push_back(fmt::format("'{}' is {}, since {} would lose its smaller values", ports[i].name,
                                          nameOf(encodings[i]->dtype), nameOf(wantedType())));
    }
  }

  void fit() {
    workshop_.announce("rounding the weights");

    const auto portType = [&](bool staysFloat) { return staysFloat ? std::nullopt : std::optional(wantedType()); };
    plan_ =
        makePlan(graph_, statistics_, settings_,
                 {portType(request_.ports.floatInputs), portType(request_.ports.floatOutputs), request_.floatStates});
    converted_ = convert(graph_, plan_, statistics_, filters_);
    result_.graph = workshop_.optimize(converted_.graph);
    result_.info.layers = describeLayers(graph_, statistics_, settings_, converted_);
  }

  std::vector<double> blame(const Judge& judge) {
    workshop_.announce("finding what causes the error");
    return judge.blame(convertOneAtATime(graph_, plan_, statistics_, filters_), plan_);
  }

  void fitAndMeasure(const Judge& judge) {
    QuantizationInfo& info = result_.info;
    info.fittedSamples = request_.samples->fittedCount();
    info.heldOutSamples = request_.samples->heldOutCount();
    const double wanted = request_.options.minSnr.value_or(-INFINITY);
    for (int round = 0;; ++round) {
      fit();
      workshop_.announce("measuring the error");
      info.outputs = judge.measureOutputs(result_.graph);
      if (leastSnr(info) >= wanted) break;
      // More bits remove only part of a layer's noise, so ever more is asked for, to bound the number of rounds.
      const double kept = std::pow(10, (leastSnr(info) - wanted) / 10) * std::pow(0.9, round * round / 4);
      if (!raiseLayers(graph_, blame(judge), std::min(1 - kept, 1 - std::pow(0.1, 1 + round)), settings_)) {
        invalid(
            "--min-snr {} cannot be reached: with every layer in float, an output has {:.1f} dB; the rest is the "
            "rounding of the ports, which --float-inputs and --float-outputs avoid",
            wanted, leastSnr(info));
      }
    }

    if (request_.explains) judge.measureLayers(converted_, info.layers);
    if (!request_.explains && leastSnr(info) >= doubtfulSnr) return;
    for (auto layer = info.layers.begin(); const double share : blame(judge)) layer++->blame = share;
    if (leastSnr(info) < poorSnr) {
      result_.notes.push_back(
          fmt::format("quantising leaves an output only {:.1f} dB above its noise; --min-snr gives more bits to the "
                      "layers that need them",
                      leastSnr(info)));
    }
  }

  const Graph& graph_;
  const Request& request_;
  const Workshop& workshop_;
  LayerSettings settings_;
  Statistics statistics_;
  RoundedFilters filters_;
  Plan plan_;
  Converted converted_;
  Quantized result_;
};

}  // namespace

Quantized quantize(const Graph& graph, const Request& request, const Workshop& workshop) {
  return Quantizer(graph, request, workshop).run();
}

std::vector<TensorRange> measureRanges(const Graph& graph, const Samples& samples, const Workshop& workshop) {
  return rangesOf(graph, gatherStatistics(graph, compileProbe(graph, workshop), samples, workshop));
}

}  // namespace ingot::quantizer
