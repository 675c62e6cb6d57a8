#include "bundle/debug/source_map.h"

#include <set>

#include <fmt/format.h>

#include "bundle/names.h"
#include "schedule/calls.h"
#include "schedule/program_text.h"

namespace ingot {
namespace {

/// Hands out identifiers that differ.
class Identifiers {
 public:
  std::string take(std::string_view wanted) {
    const auto isFree = [&](const std::string& name) { return !taken_.contains(name); };
    return *taken_.insert(firstFree(legalIdentifier(wanted), isFree)).first;
  }

 private:
  std::set<std::string> taken_;
};

DebugVariable variableOf(const Program& program, const VisibleTensor& tensor) {
  const Buffer& buffer = program.buffers[tensor.view.buffer];
  Layout layout = tensor.view.layout;
  if (tensor.name) layout = layout.reshaped(tensor.name->storedShape()).value_or(layout);
  return {"", buffer.region, buffer.offset + tensor.view.offset, layout};
}

/// The model's names have the first choice.
FunctionSource variablesOf(const Program& program, std::span<const VisibleTensor> tensors) {
  FunctionSource function;
  for (const auto* list : {&program.inputs, &program.outputs, &program.states}) {
    for (const Placeholder& port : *list) function.placeholders += port.rows ? 0 : 1;
  }
  Identifiers names;
  for (const AddressSpace& space : program.regions.spaces) names.take(space.parameter);
  for (const VisibleTensor& tensor : tensors) {
    function.variables.push_back(variableOf(program, tensor));
    if (tensor.name) function.variables.back().name = names.take(tensor.name->text);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].name) function.variables[i].name = names.take(fmt::format("layer{}", *tensors[i].layer));
  }
  return function;
}

/// The name of each of the model's nodes labels the first call that computes some of it.
std::unordered_map<const Call*, std::vector<std::string>> labelsOf(const Program& program) {
  std::unordered_map<const Call*, std::vector<std::string>> labels;
  Identifiers names;
  std::set<std::string_view> labelled;
  forEachCall(program.inference, [&](const Call& call) {
    for (const std::string& source : program.layers[call.layer].sources) {
      if (labelled.insert(source).second) labels[&call].push_back(names.take(source));
    }
  });
  return labels;
}

class EntryMapper {
 public:
  EntryMapper(const Program& program, Listing& listing, SourceMap& map)
      : program_(program),
        listing_(listing),
        map_(map),
        visibility_(findVisibility(program)),
        function_(variablesOf(program, visibility_.tensors)),
        labels_(labelsOf(program)) {}

  void run() && {
    listing_.add(program_, [&](const Step& step) { return remarkOn(step); });
    addFunction(program_.inference);
    function_.variables.resize(function_.placeholders);
    if (!program_.states.empty()) addFunction(program_.reset);
  }

 private:
  VisibilityChange changeAt(const Step& step) const {
    const auto found = visibility_.changes.find(&step);
    return found == visibility_.changes.end() ? VisibilityChange() : found->second;
  }

  std::string remarkOn(const Step& step) const {
    std::vector<std::string> names;
    for (const int gained : changeAt(step).gained) {
      const SharedName& name = visibility_.tensors[gained].name;
      names.push_back(function_.variables[gained].name);
      if (name && !name->isInOrder()) names.back() += " with axes " + toString(name->axes);
    }
    return names.empty() ? "" : fmt::format("  # gives {}", fmt::join(names, ", "));
  }

  void addFunction(const Block& block) {
    std::tie(function_.firstLine, function_.lastLine) = listing_.linesOf(block);
    map_.functions[&block] = function_;
    addSteps(block);
  }

  void addSteps(const Block& block) {
    for (const Step& step : block) {
      map_.steps[&step] = {listing_.lineOf(step), labels_[std::get_if<Call>(&step.action)], changeAt(step)};
      if (const auto* loop = std::get_if<Repeat>(&step.action)) addSteps(loop->body);
      if (const auto* branch = std::get_if<Branch>(&step.action)) {
        for (const Block* side : {&branch->thenBlock, &branch->elseBlock}) addSteps(*side);
      }
    }
  }

  const Program& program_;
  Listing& listing_;
  SourceMap& map_;
  Visibility visibility_;
  FunctionSource function_;
  std::unordered_map<const Call*, std::vector<std::string>> labels_;
};

}  // namespace

std::string mapSource(std::span<const EntryPoint> entries, SourceMap& map) {
  Listing listing;
  for (const EntryPoint& entry : entries) {
    listing.addLine("entry " + entry.name);
    EntryMapper(entry.program, listing, map).run();
  }
  return listing.text();
}

}  // namespace ingot
