#include "bundle/debug/layers.h"

#include <algorithm>

#include "bundle/names.h"
#include "graph/tensor_names.h"
#include "schedule/calls.h"
#include "support/error.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

/// All that choose the layer.
std::vector<std::string> wordsFor(int id, const Layer& layer) {
  std::vector<std::string> words = layer.sources;
  for (const SharedName& name : layer.outputNames) {
    if (name) words.push_back(name->text);
  }
  for (size_t i = 0, names = words.size(); i < names; ++i) words.push_back(legalIdentifier(words[i]));
  words.insert(words.end(), {std::to_string(id), std::string(nameOf(layer.kind)), nameOfLayer(id, layer)});
  return words;
}

}  // namespace

std::string nameOfLayer(int id, const Layer& layer) {
  return layer.sources.empty() ? fmt::format("layer{}", id) : layer.sources.front();
}

bool isChosen(const LayerChoice& choice, int id, const Layer& layer) {
  if (!choice.enabled || choice.only.empty()) return choice.enabled;
  const std::vector<std::string> words = wordsFor(id, layer);
  return std::ranges::find_first_of(words, choice.only) != words.end();
}

void checkChoice(const LayerChoice& choice, std::span<const EntryPoint> entries) {
  if (!choice.enabled || choice.only.empty()) return;
  std::vector<std::string> known;
  for (const EntryPoint& entry : entries) {
    forEachCall(entry.program.inference, [&](const Call& call) {
      std::ranges::move(wordsFor(call.layer, entry.program.layers[call.layer]), std::back_inserter(known));
    });
  }
  for (const std::string& word : choice.only) {
    if (std::ranges::find(known, word) != known.end()) continue;
    const bool isNumber = word.find_first_not_of("0123456789") == std::string::npos;
    usageError("no layer has the id, kind or name '{}'{}; `ingot compile --dump program` lists the layers", word,
               isNumber ? "" : suggestion(word, known));
  }
}

}  // namespace ingot
