#include "api/chain.h"

#include <algorithm>

#include "api/info.h"
#include "api/shared_variables.h"
#include "api/stages.h"
#include "import/chain.h"
#include "import/declared_tensors.h"
#include "import/state_patterns.h"
#include "support/error.h"

namespace ingot {
namespace {

/// What the model leaves open is taken from the outputs that feed it, unless the options say otherwise.
ModelOptions withFedShapes(const ChainedModel& link, const ModelChain& chain) {
  ModelOptions options = link.options;
  if (!options.dimensions.empty() || !options.dimensionRanges.empty()) return options;
  const ModelOutline declared = outline(link.model, options);
  options.states = expandPatterns(options.states, declared);
  std::vector<DeclaredTensor> inputs = declared.inputs;
  std::erase_if(inputs, [&](const DeclaredTensor& input) {
    const auto isMeant = [&](const auto& given) { return answersTo(input, given.first); };
    return std::ranges::any_of(options.states, isMeant) || std::ranges::any_of(options.inputValues, isMeant) ||
           std::ranges::any_of(options.inputShapes, isMeant);
  });
  options.inputShapes.merge(chain.shapesFor(inputs, link.feeds));
  return options;
}

}  // namespace

ImportedModel importChain(const ModelSource& first, const ModelOptions& options) {
  ModelChain chain({.ports = options.ports,
                    .willBeQuantized = options.quantize.type != Quantize::None,
                    .updatable = options.updatable});
  SharedVariables variables;
  const auto append = [&](const ModelSource& source, ModelOptions own, const Feeds& feeds) {
    own.updatable = options.updatable;
    own.quantize.type = options.quantize.type;
    ImportedModel model = importWith(source, own);
    variables.add(source.path(), infoOf(model), model.graph);
    if (!source.contents()) model.externalFiles.push_back(source.path());
    withContext(source.path().string(), [&] { chain.append(source.path().stem().string(), std::move(model), feeds); });
  };
  ModelOptions ofFirst = options;
  ofFirst.then.clear();
  ofFirst.ports = {};
  append(first, ofFirst, {});
  for (const ChainedModel& link : options.then) {
    if (link.options.quantize.type != Quantize::None || link.options.updatable)
      usageError("a chain is quantised or updatable as a whole, so give that option with its first model");
    if (!link.options.streams.empty()) usageError("a chain is streamed as a whole, so give that with its first model");
    append(link.model, withFedShapes(link, chain), link.feeds);
  }
  return std::move(chain).finish();
}

}  // namespace ingot
