#include "optimize/rewrite_case.h"

#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

#include "graph/builder.h"
#include "graph/text.h"
#include "graph/verifier.h"
#include "optimize/bodies.h"
#include "optimize/passes/crop_results.h"
#include "optimize/passes/find_normalizations.h"
#include "optimize/passes/find_powers.h"
#include "optimize/passes/fit_sums.h"
#include "optimize/passes/fold_constants.h"
#include "optimize/passes/fold_frames.h"
#include "optimize/passes/fold_padding.h"
#include "optimize/passes/fold_scales.h"
#include "optimize/passes/fuse_epilogues.h"
#include "optimize/passes/fuse_maps.h"
#include "optimize/passes/hoist_invariants.h"
#include "optimize/passes/hoist_slices.h"
#include "optimize/passes/keep_float16.h"
#include "optimize/passes/merge_duplicates.h"
#include "optimize/passes/move_transposes.h"
#include "optimize/passes/permute_weights.h"
#include "optimize/passes/remove_dead_channels.h"
#include "optimize/passes/remove_empty.h"
#include "optimize/passes/replace_division.h"
#include "optimize/passes/simplify_concats.h"
#include "optimize/passes/simplify_control_flow.h"
#include "optimize/passes/simplify_formulas.h"
#include "optimize/passes/simplify_indexing.h"
#include "optimize/passes/simplify_movement.h"
#include "optimize/passes/simplify_windows.h"
#include "optimize/passes/sink_concats.h"
#include "optimize/passes/sink_reshapes.h"
#include "optimize/passes/slide_states.h"
#include "optimize/passes/swap_factors.h"
#include "optimize/passes/tabulate.h"
#include "optimize/passes/trim_loops.h"
#include "optimize/pipeline.h"
#include "optimize/rewriter.h"
#include "optimize/same_results.h"

namespace ingot {
namespace {

using namespace passes;

const std::map<std::string, Pass> passNamed{
    {"crop-results", cropResults},
    {"find-normalizations", findNormalizations},
    {"find-powers", findPowers},
    {"fit-sums", fitSums},
    {"fold-constants", foldConstants},
    {"fold-frames", foldFrames},
    {"fold-padding", foldPadding},
    {"fold-scales", foldScales},
    {"fuse-epilogues", fuseEpilogues},
    {"fuse-narrowing-epilogues", fuseNarrowingEpilogues},
    {"fuse-maps", fuseMaps},
    {"hoist-invariants", hoistInvariants},
    {"hoist-slices", hoistSlices},
    {"merge-duplicates", mergeDuplicates},
    {"move-transposes", moveTransposes},
    {"permute-weights", permuteWeights},
    {"remove-dead-channels", removeDeadChannels},
    {"remove-empty-tensors", removeEmptyTensors},
    {"replace-division", replaceDivision},
    {"simplify-concats", simplifyConcats},
    {"simplify-control-flow", simplifyControlFlow},
    {"simplify-formulas", simplifyFormulas},
    {"simplify-indexing", simplifyIndexing},
    {"simplify-movement", simplifyMovement},
    {"simplify-windows", simplifyWindows},
    {"sink-concats", sinkConcats},
    {"sink-reshapes", sinkReshapes},
    {"sink-reshapes-of-broadcasts", sinkReshapesOfBroadcasts},
    {"keep-float16", keepFloat16},
    {"swap-factors", swapFactors},
    {"slide-states", slideStates},
    {"tabulate", tabulate},
    {"trim-loops", trimLoops},
};

/// With the nodes in the order in which the outputs need them, and constants without sources.
Graph inStandardOrder(const Graph& graph) {
  GraphBuilder builder;
  std::vector<Values> copies(graph.nodes.size());
  const std::function<Value(Value)> copy = [&](Value value) {
    const Node& node = *value.node;
    if (copies[node.id].empty()) {
      Values operands;
      for (Value operand : node.operands) operands.push_back(copy(operand));
      builder.setSources(value.constant() ? std::vector<std::string>() : node.sources);
      copies[node.id] = builder.add(node.op, operands).allResults();
    }
    return copies[node.id][value.index];
  };
  for (const Port& input : graph.inputs)
    copies[input.value.node->id] = {builder.addInput(input.name, input.value.type(), input.quantization)};
  for (const State& state : graph.states)
    copies[state.current.node->id] = {builder.addState(state.name, state.initial)};
  for (const Port& output : graph.outputs) builder.addOutput(output.name, copy(output.value), output.quantization);
  for (const State& state : graph.states) builder.updateState(copy(state.current), copy(state.next));
  return std::move(builder).finish();
}

std::string standardText(const Graph& graph) { return toAbridgedString(runEverywhere(inStandardOrder, graph)); }

}  // namespace

std::vector<RewriteCase> readRewriteCases(const std::filesystem::path& file) {
  std::ifstream lines(file);
  std::vector<std::string> passes;
  std::vector<RewriteCase> cases;
  std::string* text = nullptr;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("passes:")) {
      std::istringstream words(line.substr(line.find(':') + 1));
      passes.assign(std::istream_iterator<std::string>(words), {});
    } else if (line.starts_with("=== ")) {
      text = &cases.emplace_back(RewriteCase{passes, line.substr(4)}).before;
    } else if (text && line == "---") {
      text = &cases.back().after;
    } else if (text) {
      *text += line + '\n';
    }
  }
  return cases;
}

RewriteOutcome runRewriteCase(const RewriteCase& rewriteCase) {
  Graph graph = parseGraph(rewriteCase.before);
  for (const std::string& pass : rewriteCase.passes) {
    graph = pass == "all" ? optimize(std::move(graph)) : runEverywhere(passNamed.at(pass), graph);
    verify(graph);
  }
  return {standardText(graph),
          standardText(parseGraph(rewriteCase.after.empty() ? rewriteCase.before : rewriteCase.after)),
          differenceBetween(parseGraph(rewriteCase.before), graph, 1)};
}

}  // namespace ingot
