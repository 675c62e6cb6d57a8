#include "quantize/write/convert.h"

#include "graph/tensor_names.h"
#include "support/error.h"

namespace ingot::quantizer {
namespace {

using Values = std::vector<Value>;

class Converter {
 public:
  Converter(const Graph& graph, const Plan& plan, const Statistics& statistics, RoundedFilters& filters,
            bool oneAtATime)
      : graph_(graph), plan_(plan), statistics_(statistics), filters_(filters), oneAtATime_(oneAtATime) {
    for (const Node* layer : layersOf(graph)) numbers_.emplace(layer, numbers_.size());
  }

  Converted run() && {
    GraphBuilder builder;
    for (size_t i = 0; i < graph_.inputs.size(); ++i)
      addInput(builder, graph_.inputs[i], portEncoding(plan_.inputs[i]));
    if (oneAtATime_) chosen_ = builder.addInput("chosen#", {DType::I32, {}});
    for (const State& state : graph_.states) {
      const Encoding encoding = storedAs(state.current);
      bind(state.current,
           builder.addState(state.name, isReal(state.current) ? encoding.encode(state.initial) : state.initial));
    }
    addNodes(builder, graph_);
    for (const State& state : graph_.states)
      builder.updateState(values_.at(state.current).value, read(builder, state.next, storedAs(state.current)));
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Port& port = graph_.outputs[i];
      const std::optional<Encoding> encoding = portEncoding(plan_.outputs[i]);
      builder.setSources({port.name});
      builder.addOutput(port.name, read(builder, port.value, encoding.value_or(Encoding{port.value.dtype()})),
                        encoding ? encoding->asQuantization() : port.quantization);
    }
    return {std::move(builder).finish(), std::move(values_)};
  }

 private:
  std::optional<Encoding> portEncoding(const std::optional<Encoding>& planned) const {
    return oneAtATime_ ? std::nullopt : planned;
  }

  Encoding storedAs(Value value) const {
    const auto found = plan_.stored.find(value);
    if (oneAtATime_ || found == plan_.stored.end() || !found->second.isInteger()) return {value.dtype()};
    return found->second;
  }

  void bind(Value value, Value result) { values_.insert_or_assign(value, Encoded{result, storedAs(value)}); }

  /// Copies that are made twice are merged when the graph is optimised.
  Value read(GraphBuilder& builder, Value value, const Encoding& encoding) const {
    return isReal(value) ? recode(builder, values_.at(value), encoding) : values_.at(value).value;
  }

  void addInput(GraphBuilder& builder, const Port& port, const std::optional<Encoding>& quantized) {
    const Encoding encoding = quantized.value_or(Encoding{port.value.dtype()});
    builder.setSources({port.name});
    const Value input = builder.addInput(port.name, {encoding.dtype, port.value.shape()},
                                         quantized ? quantized->asQuantization() : port.quantization);
    bind(port.value, isReal(port.value) ? recode(builder, {input, encoding}, storedAs(port.value)) : input);
  }

  void addNodes(GraphBuilder& builder, const Graph& owner) {
    for (const auto& node : owner.nodes) {
      if (node->as<op::Input>()) continue;
      builder.setSources(node->sources);
      const Values results = addNode(builder, owner, *node);
      for (int i = 0; i < std::ssize(results); ++i) {
        bind(node->result(i), results[i]);
        keepName(builder, modelNameOf(owner, node->result(i)), node->result(i));
      }
    }
  }

  /// A debugger can be told only of one scale.
  void keepName(GraphBuilder& builder, const SharedName& name, Value value) const {
    const auto& [result, encoding] = values_.at(value);
    if (!name) return;
    if (!isReal(value) || !encoding.isInteger()) return builder.giveName(result, name);
    if (!encoding.asQuantization()) return;
    builder.giveName(result, std::make_shared<const TensorName>(
                                 TensorName{name->text, name->shape, name->axes, encoding.asQuantization()}));
  }

  Values addNode(GraphBuilder& builder, const Graph& owner, const Node& node) {
    const Role role = roleOf(node);
    if (role == Role::Loop) return addLoop(builder, node);
    if (role == Role::Move && isReal(node.result()) && storedAs(node.result()).isInteger())
      return addMove(builder, node);
    if (!plan_.reads.contains(&node)) return addInFloat(builder, node);
    return withContext(fmt::format("the layer '{}'", layerNameOf(owner, node)), [&]() -> Values {
      return oneAtATime_ ? addIfChosen(builder, node) : Values{addInIntegers(builder, node, storedAs(node.result()))};
    });
  }

  Values addInFloat(GraphBuilder& builder, const Node& node) {
    Values operands;
    for (const Value operand : node.operands) operands.push_back(read(builder, operand, {operand.dtype()}));
    Values results = builder.add(node.op, operands).allResults();
    for (int i = 0; i < std::ssize(results); ++i) {
      if (isReal(results[i]))
        results[i] = recode(builder, {results[i], {results[i].dtype()}}, storedAs(node.result(i)));
    }
    return results;
  }

  Value addInIntegers(GraphBuilder& builder, const Node& node, const Encoding& result) {
    LayerJob job{builder, node, plan_, statistics_, filters_, {}, result};
    if (plan_.attentions.contains(&node)) {
      std::vector<std::string> sources = node.operands[0].node->sources;
      sources.insert(sources.end(), node.sources.begin(), node.sources.end());
      builder.setSources(std::move(sources));
    }
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value source = plan_.sourceOf(node, i);
      const Encoding encoding = plan_.reads.at(&node)[i].value_or(Encoding{source.dtype()});
      job.operands.push_back({read(builder, source, encoding), encoding});
    }
    return addIntegerLayer(job);
  }

  /// The rounding of a result counts against the layers that read it, which could have it wider. No layer reads a port.
  Values addIfChosen(GraphBuilder& builder, const Node& node) {
    const Encoding real{node.results[0].dtype};
    const Encoding result = plan_.feedsPort.contains(node.result()) ? plan_.stored.at(node.result()) : real;
    const Value isChosen = builder.map([&](const Expr& x) { return equal(x, numbers_.at(&node)); }, chosen_);
    return builder.branch(
        isChosen,
        [&](GraphBuilder& branch) {
          return Values{recode(branch, {addInIntegers(branch, node, result), result}, real)};
        },
        [&](GraphBuilder& branch) { return addInFloat(branch, node); });
  }

  Values addMove(GraphBuilder& builder, const Node& node) {
    const Encoding result = storedAs(node.result());
    const auto* concat = node.as<op::Concat>();
    const bool joinsChannels = concat && concat->axis == node.results[0].rank() - 1;
    Values operands;
    int64_t first = 0;
    for (const Value operand : node.operands) {
      if (isFloat(operand.dtype()) && !plan_.stored.contains(operand)) {
        const Tensor contents = operand.constant() ? *operand.constant() : Tensor(operand.type(), {});
        const Encoding encoding =
            joinsChannels && isReal(operand) ? result.part(first, operand.shape().back()) : result;
        operands.push_back(builder.constant(encoding.encode(contents)));
      } else {
        operands.push_back(values_.at(operand).value);
      }
      if (joinsChannels) first += operand.shape().back();
    }
    Op op = node.op;
    const auto encoded = [&](Scalar real) { return result.encode(Tensor::filled({}, real)).at(0); };
    if (auto* pad = std::get_if<op::Pad>(&op)) pad->value = encoded(pad->value);
    if (auto* mask = std::get_if<op::Mask>(&op); mask && mask->fill) mask->fill = encoded(*mask->fill);
    if (auto* reduce = std::get_if<op::Reduce>(&op)) reduce->accumulator = result.dtype;
    if (auto* window = std::get_if<op::ReduceWindow>(&op)) window->accumulator = result.dtype;
    if (Expr* epilogue = epilogueOf(op)) *epilogue = Expr::argument(0, result.dtype);
    return builder.add(std::move(op), std::move(operands)).allResults();
  }

  Values addLoop(GraphBuilder& builder, const Node& node) {
    const op::Loop& loop = *node.as<op::Loop>();
    const Graph& body = *loop.body;
    Values operands;
    for (size_t i = 0; i < node.operands.size(); ++i)
      operands.push_back(read(builder, node.operands[i], storedAs(body.inputs[i + 1].value)));
    const Values initial(operands.begin(), operands.begin() + loop.carried);
    return builder.loop(loop.trips, loop.conditional, initial,
                        [&](GraphBuilder& inner, Value trip, const Values& carried) {
                          bind(body.inputs[0].value, trip);
                          for (size_t i = 0; i < operands.size(); ++i)
                            bind(body.inputs[i + 1].value, i < carried.size() ? carried[i] : operands[i]);
                          addNodes(inner, body);
                          Values outputs;
                          for (int i = 0; i < std::ssize(body.outputs); ++i)
                            outputs.push_back(read(inner, body.outputs[i].value, storedAs(node.result(i))));
                          return outputs;
                        });
  }

  const Graph& graph_;
  const Plan& plan_;
  const Statistics& statistics_;
  RoundedFilters& filters_;
  bool oneAtATime_;
  Value chosen_;
  std::unordered_map<const Node*, int64_t> numbers_;
  std::unordered_map<Value, Encoded> values_;
};

}  // namespace

Converted convert(const Graph& graph, const Plan& plan, const Statistics& statistics, RoundedFilters& filters) {
  return Converter(graph, plan, statistics, filters, false).run();
}

Graph convertOneAtATime(const Graph& graph, const Plan& plan, const Statistics& statistics, RoundedFilters& filters) {
  return Converter(graph, plan, statistics, filters, true).run().graph;
}

}  // namespace ingot::quantizer
