#include "import/chain.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "graph/lengths.h"
#include "graph/tensor_names.h"
#include "import/declared_tensors.h"
#include "import/decompose/noise.h"
#include "import/ports/conversion.h"
#include "import/ports/images.h"
#include "import/ports/quantized_ports.h"
#include "support/error.h"

namespace ingot {
namespace {

std::string signatureNameIn(std::span<const DeclaredTensor> declared, const std::string& name) {
  const auto found = std::ranges::find(declared, name, &DeclaredTensor::name);
  return found == declared.end() ? "" : found->signatureName;
}

bool hasLength(const auto& ports, const std::string& length) {
  return std::ranges::any_of(
      ports, [&](const auto& port) { return std::ranges::count(port.varying, length, &VaryingAxis::length) > 0; });
}

bool hasOpenShape(const DeclaredTensor& tensor) {
  return !tensor.shape || std::ranges::any_of(*tensor.shape, isOpenExtent);
}

/// Whether one shape only merges neighbouring axes of the other. Any other pair is more likely a transposition.
bool onlyMergesAxes(const Shape& a, const Shape& b) {
  const auto blockSizes = [](const Shape& shape) {
    const Dims strides = denseStrides(shape);
    std::set<int64_t> sizes(strides.begin(), strides.end());
    sizes.insert({1, elementCount(shape)});
    return sizes;
  };
  return elementCount(a) == elementCount(b) &&
         (std::ranges::includes(blockSizes(a), blockSizes(b)) || std::ranges::includes(blockSizes(b), blockSizes(a)));
}

/// The extents of `shape` but its 1s, in the places of the declared ones that are not 1, counting from the end.
std::optional<Shape> fittedShape(const DeclaredTensor& declared, Shape shape) {
  if (!declared.shape || declared.shape->size() == shape.size()) return shape;
  std::erase(shape, 1);
  Shape fitted(declared.shape->size(), 1);
  for (size_t axis = fitted.size(); axis-- > 0 && !shape.empty();) {
    if ((*declared.shape)[axis] == "1") continue;
    fitted[axis] = shape.back();
    shape.pop_back();
  }
  return shape.empty() ? std::optional(fitted) : std::nullopt;
}

std::string takeUniqueName(std::vector<std::string>& taken, const std::string& model, std::string name) {
  while (std::ranges::count(taken, name) > 0) name = fmt::format("{}/{}", model, name);
  return taken.emplace_back(name);
}

}  // namespace

ModelChain::ModelChain(ImportOptions options) : options_(std::move(options)) {
  builder_.setUpdatable(options_.updatable);
}

std::optional<size_t> ModelChain::outputNamed(const std::string& name) const {
  for (size_t i = outputs_.size(); i-- > 0;) {
    if (answersTo({.name = outputs_[i].port.name, .signatureName = outputs_[i].signatureName}, name)) return i;
  }
  return std::nullopt;
}

std::vector<std::optional<size_t>> ModelChain::match(std::span<const DeclaredTensor> inputs, const Feeds& feeds) const {
  std::vector<std::optional<size_t>> sources(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const auto& [input, output] : feeds) {
      if (answersTo(inputs[i], input)) sources[i] = outputNamed(output);
    }
    if (feeds.empty()) sources[i] = outputNamed(inputs[i].name);
    if (feeds.empty() && !sources[i]) sources[i] = outputNamed(inputs[i].signatureName);
  }
  if (feeds.empty() && inputs.size() == 1 && !sources[0] && firstOutputOfLast_ + 1 == outputs_.size())
    sources[0] = firstOutputOfLast_;
  return sources;
}

void ModelChain::checkFeeds(std::span<const DeclaredTensor> inputs, const Feeds& feeds) const {
  std::vector<std::string> inputNames;
  std::vector<std::string> outputNames;
  for (const DeclaredTensor& input : inputs) inputNames.push_back(input.name);
  for (const Output& output : outputs_) outputNames.push_back(output.port.name);
  const std::string choices = fmt::format("its inputs are '{}', and the outputs before it are '{}'",
                                          fmt::join(inputNames, "', '"), fmt::join(outputNames, "', '"));
  std::set<const DeclaredTensor*> seen;
  for (const auto& feed : feeds) {
    const auto input = std::ranges::find_if(inputs, [&](const DeclaredTensor& x) { return answersTo(x, feed.first); });
    if (input == inputs.end()) invalid("--feed names no input '{}'; {}", feed.first, choices);
    if (!outputNamed(feed.second)) invalid("--feed names no output '{}'; {}", feed.second, choices);
    if (!seen.insert(&*input).second) invalid("--feed names the input '{}' twice", feed.first);
  }
  if (std::ranges::none_of(match(inputs, feeds), [](const auto& source) { return source.has_value(); }))
    invalid("say what feeds it with --feed INPUT=OUTPUT; {}", choices);
}

std::map<std::string, Shape> ModelChain::shapesFor(std::span<const DeclaredTensor> inputs, const Feeds& feeds) const {
  std::map<std::string, Shape> shapes;
  const std::vector<std::optional<size_t>> sources = match(inputs, feeds);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!sources[i] || !hasOpenShape(inputs[i])) continue;
    if (const auto shape = fittedShape(inputs[i], outputs_[*sources[i]].port.value.shape()))
      shapes[inputs[i].name] = *shape;
  }
  return shapes;
}

Value ModelChain::fed(const Port& input, const std::vector<std::string>& labels, Output& output) {
  const Port& source = output.port;
  if (!source.varying.empty() || !input.varying.empty()) {
    unsupported("'{}' cannot feed its input '{}', since a length that varies does not pass from model to model",
                source.name, input.name);
  }
  const auto isReal = [](const Port& port) { return isFloat(port.value.dtype()) || port.quantization.has_value(); };
  const bool converts =
      source.value.dtype() == input.value.dtype() || isFloat(input.value.dtype()) || (isReal(source) && isReal(input));
  if (!converts || !onlyMergesAxes(source.value.shape(), input.value.shape())) {
    invalid("its input '{}' is {}, so '{}', which is {}, cannot feed it", input.name, toString(input.value.type()),
            source.name, toString(source.value.type()));
  }
  if (!labels.empty() && labels != output.labels)
    unsupported("its input '{}' takes strings, but '{}' does not number the same ones alike", input.name, source.name);
  output.feeds = true;
  builder_.setSources({input.name});
  const Value converted = convertPort(builder_, source.value, {source.value.dtype(), source.quantization},
                                      {input.value.dtype(), input.quantization});
  return builder_.reshape(converted, input.value.shape());
}

void ModelChain::append(const std::string& name, ImportedModel model, const Feeds& feeds) {
  const Graph& graph = model.graph;
  std::vector<DeclaredTensor> inputs;
  for (const Port& input : graph.inputs)
    inputs.push_back({.name = input.name, .signatureName = signatureNameIn(model.outline.inputs, input.name)});
  if (!outputs_.empty()) checkFeeds(inputs, feeds);
  const std::vector<std::optional<size_t>> sources = match(inputs, feeds);

  std::unordered_map<Value, Value> copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& input = graph.inputs[i];
    if (sources[i] && hasLength(graph.inputs, input.name))
      unsupported("'{}' is the length of another of its inputs, so no output can feed it", input.name);
    if (sources[i]) {
      copies[input.value] = fed(input, model.labels[input.name], outputs_[*sources[i]]);
      continue;
    }
    inputs[i].name = takeUniqueName(names_, name, input.name);
    renames_ = renames_ || inputs[i].name != input.name;
    whole_.outline.inputs.push_back(inputs[i]);
    whole_.labels[inputs[i].name] = model.labels[input.name];
    builder_.setSources({inputs[i].name});
    copies[input.value] = addConvertedInput(builder_, inputs[i].name, input.value.type(), input.quantization, options_);
  }
  std::map<std::string, std::string> stateNames;
  for (const State& state : graph.states) {
    const bool isSeed = state.name == seedName;
    if (isSeed && nextSeed_) {
      copies[state.current] = nextSeed_;
      continue;
    }
    stateNames[state.name] = takeUniqueName(names_, name, state.name);
    copies[state.current] = builder_.addState(stateNames[state.name], state.initial);
    if (isSeed) seed_ = copies[state.current];
    if (model.stateQuantizations.contains(state.name))
      whole_.stateQuantizations[stateNames[state.name]] = model.stateQuantizations.at(state.name);
  }

  for (const auto& node : graph.nodes) {
    if (node->as<op::Input>()) continue;
    GraphBuilder::Values operands;
    for (const Value operand : node->operands) operands.push_back(copies.at(operand));
    builder_.setSources(node->sources);
    for (const Value copy : builder_.add(node->op, std::move(operands)).allResults()) {
      copies[node->result(copy.index)] = copy;
      builder_.giveName(copy, modelNameOf(graph, node->result(copy.index)));
    }
  }

  for (const State& state : graph.states) {
    if (state.name == seedName) {
      nextSeed_ = copies.at(state.next);
    } else {
      builder_.updateState(copies.at(state.current), copies.at(state.next));
    }
  }
  firstOutputOfLast_ = outputs_.size();
  const auto keepVarying = [](const auto& ports, auto& kept) {
    std::ranges::copy_if(ports, std::back_inserter(kept), [](const auto& port) { return !port.varying.empty(); });
  };
  keepVarying(graph.inputs, varying_.inputs);
  keepVarying(graph.outputs, varying_.outputs);
  for (State state : graph.states) {
    if (state.varying.empty()) continue;
    state.name = stateNames.at(state.name);
    for (VaryingAxis& axis : state.varying) {
      if (stateNames.contains(axis.length)) axis.length = stateNames.at(axis.length);
    }
    varying_.states.push_back(std::move(state));
  }
  for (Port output : graph.outputs) {
    output.value = copies.at(output.value);
    outputs_.push_back({output, signatureNameIn(model.outline.outputs, output.name), name, model.labels[output.name]});
  }
  describe(name, model);
}

void ModelChain::describe(const std::string& name, ImportedModel& model) {
  ModelOutline& outline = whole_.outline;
  if (outline.format.empty()) {
    outline.signature = model.outline.signature;
    outline.signatures = model.outline.signatures;
  }
  outline.format += (outline.format.empty() ? "" : "; then ") + model.outline.format;
  for (const auto& [type, count] : model.outline.operatorCounts) outline.operatorCounts[type] += count;
  for (const std::string& note : model.notes) whole_.notes.push_back(fmt::format("{}: {}", name, note));
  std::ranges::move(model.externalFiles, std::back_inserter(whole_.externalFiles));
}

ImportedModel ModelChain::finish() && {
  std::vector<std::string> taken;
  for (Output& output : outputs_) {
    if (output.feeds && !hasLength(varying_.outputs, output.port.name)) continue;
    renames_ = renames_ || std::ranges::count(taken, output.port.name) > 0;
    output.port.name = takeUniqueName(taken, output.model, output.port.name);
    whole_.outline.outputs.push_back({.name = output.port.name, .signatureName = output.signatureName});
    whole_.labels[output.port.name] = output.labels;
    addConvertedOutput(builder_, output.port, options_.ports);
  }
  if (renames_ && !(varying_.inputs.empty() && varying_.outputs.empty())) {
    unsupported("with lengths that vary, the ports of chained models must have different names");
  }
  if (seed_) builder_.updateState(seed_, nextSeed_);
  whole_.graph = std::move(builder_).finish();
  copyVaryingAxes(varying_, whole_.graph);
  quantizePorts(whole_, options_);
  adaptImages(whole_, options_, /*usuallyFirst=*/whole_.outline.format.starts_with("ONNX"));
  return std::move(whole_);
}

}  // namespace ingot
