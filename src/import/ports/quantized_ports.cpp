#include "import/ports/quantized_ports.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "graph/interpreter.h"
#include "graph/lengths.h"
#include "graph/walks.h"
#include "import/ports/conversion.h"
#include "import/ports/graph_copy.h"
#include "support/error.h"

namespace ingot {
namespace {

bool isStoredType(DType dtype) { return isInteger(dtype) && sizeOf(dtype) <= 2; }

/// A map of one computed tensor, whose other operands have become literals.
struct UnaryMap {
  Value operand;
  Expr body;

  std::vector<double> at(const std::vector<double>& x) const {
    return evaluate(body, std::array{Tensor::ofReals({operand.dtype(), {std::ssize(x)}}, x)}).reals();
  }
};

std::optional<UnaryMap> unaryMapOf(GraphCopy& graph, const Node& node) {
  if (!node.as<op::Map>()) return std::nullopt;
  Value computed;
  std::vector<Expr> arguments;
  for (const Value operand : node.operands) {
    const std::optional<Tensor> contents = graph.evaluate(graph.of(operand));
    const std::optional<Scalar> uniform = contents ? contents->uniformValue() : std::nullopt;
    if (!uniform && (std::exchange(computed, operand) || operand.shape() != node.results[0].shape)) return std::nullopt;
    arguments.push_back(uniform ? Expr(*uniform) : Expr::argument(0, operand.dtype()));
  }
  return computed ? std::optional(UnaryMap{computed, substitute(node.as<op::Map>()->body, arguments)}) : std::nullopt;
}

/// All values of a byte, or as many from one end of a wider type to the other.
std::vector<double> storedSamples(DType dtype) {
  std::vector<double> samples;
  for (int i = 0; i < 256; ++i) samples.push_back(Scalar::lowest(dtype).real() + i * (sizeOf(dtype) == 1 ? 1 : 257));
  return samples;
}

/// Both formats write a quantisation in their own way, so it is known by what it does.
std::optional<PortFormat> formatMadeBy(const UnaryMap& map) {
  const DType dtype = map.body.dtype();
  if (!isStoredType(dtype)) return std::nullopt;
  const std::vector<Expr> parts = partsOf(map.body);
  const std::vector<double> stored = storedSamples(dtype);
  const double zero = map.at({0})[0];
  const bool tiesToEven = std::ranges::count(parts, ScalarOp::RoundEven, &Expr::op) > 0;
  for (const Expr& part : parts) {
    if (part.op() != ScalarOp::Div || part.operands()[1].op() != ScalarOp::Literal) continue;
    // Rounding away from zero counts in half steps.
    const double scale = part.operands()[1].literal().real() * (tiesToEven ? 1 : 2);
    const auto givesStored = [&](double beside) {
      std::vector<double> reals = stored;
      for (double& x : reals) x = (x - zero + beside) * scale;
      return map.at(reals) == stored;
    };
    if (scale > 0 && givesStored(-0.375) && givesStored(0.375))
      return PortFormat{dtype, Quantization{scale, static_cast<int64_t>(zero), tiesToEven}};
  }
  return std::nullopt;
}

std::optional<Quantization> quantizationReadBy(const UnaryMap& map) {
  if (!isStoredType(map.operand.dtype())) return std::nullopt;
  const std::vector<double> stored = storedSamples(map.operand.dtype());
  const std::vector<double> reals = map.at(stored);
  const double zero = std::nearbyint(stored[0] - reals[0] * (stored.back() - stored[0]) / (reals.back() - reals[0]));
  if (std::isnan(zero) || zero < stored[0] || zero > stored.back()) return std::nullopt;
  const double scale = zero < stored.back() ? map.at({zero + 1})[0] : -map.at({zero - 1})[0];
  for (size_t i = 0; i < stored.size(); ++i) {
    if (reals[i] != Scalar::ofReal(map.body.dtype(), (stored[i] - zero) * scale).real()) return std::nullopt;
  }
  return scale > 0 ? std::optional(Quantization{scale, static_cast<int64_t>(zero)}) : std::nullopt;
}

class PortQuantizer {
 public:
  PortQuantizer(ImportedModel& model, const ImportOptions& options)
      : graph_(model.graph), notes_(model.notes), options_(options), live_(neededNodes(graph_)) {
    // Constants are evaluated in a plain copy.
    for (const Port& input : graph_.inputs) plain_.copyInput(input);
    plain_.copyNodes([](const Node&) { return Value(); });
  }

  Graph run() && {
    for (const Port& input : graph_.inputs) addInput(input);
    result_.copyNodes([&](const Node& node) {
      const auto quantizer = quantizers_.find(&node);
      return quantizer == quantizers_.end() ? Value() : result_.of(quantizer->second);
    });
    for (const Port& output : graph_.outputs) addOutput(output);
    return std::move(result_).finish();
  }

 private:
  void addInput(const Port& input) {
    const bool isAsked = options_.ports.quantizedInputs && isFloat(input.value.dtype());
    const bool isPixels = options_.ports.pixels.contains(input.name) && isFloat(input.value.dtype());
    const std::optional<PortFormat> format = isAsked || isPixels ? takeQuantizers(input.value) : std::nullopt;
    if (!format) {
      if (isAsked && !isPixels) noteFloat("input", input, "does more with it than quantise it with one scale");
      return result_.copyInput(input);
    }
    result_.setSources({input.name});
    result_.bind(input.value, addConvertedInput(result_, input.name, {format->dtype, input.value.shape()},
                                                format->quantization, isPixels ? ImportOptions() : options_));
  }

  /// Gives their format if only quantisers of one format read the input, perhaps after it has been rearranged.
  std::optional<PortFormat> takeQuantizers(Value input) {
    std::unordered_set<Value> forms{input};
    const auto isForm = [&](Value x) { return forms.contains(x); };
    std::unordered_map<const Node*, Value> found;
    std::optional<PortFormat> format;
    for (const auto& node : graph_.nodes) {
      if (!live_[node->id] || std::ranges::none_of(node->operands, isForm)) continue;
      if (node->isRearrangement()) {
        forms.insert(node->result());
        continue;
      }
      const std::optional<UnaryMap> map = unaryMapOf(plain_, *node);
      const std::optional<PortFormat> own = map ? formatMadeBy(*map) : std::nullopt;
      if (!own || (format && format != own)) return std::nullopt;
      format = own;
      found.emplace(node.get(), map->operand);
    }
    if (std::ranges::any_of(graph_.outputs, isForm, &Port::value) ||
        std::ranges::any_of(graph_.states, isForm, &State::next))
      return std::nullopt;
    quantizers_.merge(found);
    return format;
  }

  void addOutput(const Port& output) {
    if (!options_.ports.quantizedOutputs || !isFloat(output.value.dtype())) return result_.copyOutput(output);
    std::vector<const Node*> moves;
    const Node* maker = output.value.node;
    for (; maker->isRearrangement(); maker = maker->operands[0].node) moves.insert(moves.begin(), maker);
    const std::optional<UnaryMap> map = unaryMapOf(plain_, *maker);
    const std::optional<Quantization> quantization = map ? quantizationReadBy(*map) : std::nullopt;
    if (!quantization) {
      noteFloat("output", output, "does not end by dequantising it with one scale");
      return result_.copyOutput(output);
    }
    Value stored = result_.of(map->operand);
    for (const Node* move : moves) {
      result_.setSources(move->sources);
      stored = result_.add(move->op, {stored}).result();
    }
    addConvertedOutput(result_, {output.name, stored, quantization}, options_.ports);
  }

  void noteFloat(std::string_view kind, const Port& port, std::string_view reason) {
    notes_.push_back(
        fmt::format("the {} '{}' stays {}, since the model {}", kind, port.name, nameOf(port.value.dtype()), reason));
  }

  const Graph& graph_;
  std::vector<std::string>& notes_;
  const ImportOptions& options_;
  NodeSet live_;
  GraphCopy plain_{graph_};
  GraphCopy result_{graph_};
  /// The nodes that go, each with its operand.
  std::unordered_map<const Node*, Value> quantizers_;
};

}  // namespace

void quantizePorts(ImportedModel& model, const ImportOptions& options) {
  const PortOptions& ports = options.ports;
  if (ports.quantizedInputs && ports.floatInputs) usageError("--quantized-inputs contradicts --float-inputs");
  if (ports.quantizedOutputs && ports.floatOutputs) usageError("--quantized-outputs contradicts --float-outputs");
  if (!ports.quantizedInputs && !ports.quantizedOutputs && ports.pixels.empty()) return;
  Graph quantized = PortQuantizer(model, options).run();
  copyVaryingAxes(model.graph, quantized);
  model.graph = std::move(quantized);
}

}  // namespace ingot
