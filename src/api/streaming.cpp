#include "api/streaming.h"

#include <algorithm>
#include <set>

#include "import/axes.h"
#include "import/input_options.h"
#include "ingot/outline.h"
#include "stream/stream.h"
#include "support/error.h"
#include "support/number.h"

namespace ingot {
namespace {

/// Null for one that the file does not declare, such as a later model's of a chain.
const DeclaredTensor* declarationOf(const ModelOutline& model, const std::string& input) {
  auto found = std::ranges::find(model.inputs, input, &DeclaredTensor::name);
  if (found == model.inputs.end()) found = std::ranges::find(model.inputs, input, &DeclaredTensor::signatureName);
  return found == model.inputs.end() ? nullptr : &*found;
}

bool hasGivenShape(const ModelOptions& options, const DeclaredTensor& input) {
  return options.inputShapes.contains(input.name) || options.inputShapes.contains(input.signatureName);
}

/// Whether neither the model nor the options say what a declared extent is.
bool isLeftOpen(const std::string& extent, const ModelOutline& model, const ModelOptions& options) {
  if (extent == "?") return true;
  const auto fixes = [&](const DeclaredTensor& input) {
    return input.shape && hasGivenShape(options, input) && std::ranges::count(*input.shape, extent) > 0;
  };
  return !numberIn<int64_t>(extent) && !options.dimensions.contains(extent) &&
         std::ranges::none_of(model.inputs, fixes);
}

/// Gives the streamed axis a length, unless the model or the options have. Says whether it did.
bool closeAxis(ModelOptions& options, const ModelOutline& model, const DeclaredTensor& input, int given,
               int64_t length) {
  if (!input.shape || hasGivenShape(options, input)) return false;
  const std::vector<std::string>& declared = *input.shape;
  int64_t axis = given < 0 ? given + std::ssize(declared) : given;
  if (axis < 0 || axis >= std::ssize(declared))
    usageError("--stream names axis {} of '{}', which has rank {}", given, input.name, declared.size());
  // The axis is that of the bundle's input, in which those after the channels may have moved up.
  const bool mayHaveMoved =
      std::ranges::count(options.ports.channelsLast, input.name) > 0 && axis + 1 < std::ssize(declared);
  if (mayHaveMoved && !isLeftOpen(declared[axis], model, options)) ++axis;
  if (!isLeftOpen(declared[axis], model, options)) return false;
  if (declared[axis] != "?") {
    options.dimensions.emplace(declared[axis], length);
    return true;
  }
  Shape shape;
  for (const std::string& extent : declared) {
    const auto chosen = options.dimensions.find(extent);
    if (std::ssize(shape) == axis) {
      shape.push_back(length);
    } else if (chosen != options.dimensions.end()) {
      shape.push_back(chosen->second);
    } else if (numberIn<int64_t>(extent) || shape.empty()) {
      shape.push_back(numberIn<int64_t>(extent).value_or(1));
    } else {
      return false;
    }
  }
  options.inputShapes[input.name] = shape;
  return true;
}

void requireLength(const Graph& graph, const StreamedInput& stream, int64_t length) {
  const auto port = std::ranges::find(graph.inputs, stream.name, &Port::name);
  if (port == graph.inputs.end() || port->value.shape()[wrapAxis(stream.axis, port->value.rank())] == length) return;
  usageError("--stream names axis {} of '{}', but with --channels-last it is another whose length is open", stream.axis,
             stream.name);
}

}  // namespace

ImportedModel importStreamed(const ModelSource& model, const ModelOptions& options,
                             const std::function<ImportedModel(const ModelOptions&)>& readWhole) {
  if (!options.dimensionRanges.empty())
    usageError("--stream cannot be combined with a range for --dim; give the range to --stream itself");
  const ModelOutline declared = outline(model, options);
  std::vector<StreamedInput> streams = options.streams;
  for (StreamedInput& stream : streams) {
    const DeclaredTensor* input = declarationOf(declared, stream.name);
    if (input) stream.name = input->name;
    if (input || !options.then.empty() || !options.cutInputs.empty()) continue;
    std::set<std::string> names;
    for (const DeclaredTensor& other : declared.inputs) names.insert(other.name);
    withContext(model.path().string(), [&] { refuseName("--stream", stream.name, "input", names); });
  }
  // The samples fix the length of a model that is quantised, so it is read only once.
  const bool hasOneLength = options.quantize.type != Quantize::None;
  ModelOptions named = options;
  named.streams = streams;
  ImportedModel imported = hasOneLength ? readWhole(named) : ImportedModel();
  const auto import = [&](int64_t steps) -> Graph {
    if (hasOneLength) return imported.graph;
    ModelOptions closed = options;
    std::vector<StreamedInput> open;
    for (const StreamedInput& stream : streams) {
      const DeclaredTensor* input = declarationOf(declared, stream.name);
      if (input && closeAxis(closed, declared, *input, stream.axis, steps * stepOf(stream))) open.push_back(stream);
    }
    imported = readWhole(closed);
    for (const StreamedInput& stream : open) requireLength(imported.graph, stream, steps * stepOf(stream));
    return std::move(imported.graph);
  };
  std::vector<std::string> notes;
  Graph graph = streamGraph(import, streams, options.updatable, notes);
  imported.graph = std::move(graph);
  std::ranges::move(notes, std::back_inserter(imported.notes));
  return imported;
}

}  // namespace ingot
