#include "optimize/pipeline.h"

#include <algorithm>

#include "graph/verifier.h"
#include "graph/weight_bytes.h"
#include "optimize/bodies.h"
#include "optimize/passes/crop_results.h"
#include "optimize/passes/expand_blocks.h"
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
#include "optimize/passes/tie_embeddings.h"
#include "optimize/passes/trim_loops.h"
#include "optimize/sealing/seal_weights.h"
#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot {
namespace {

using namespace passes;

class Pipeline {
 public:
  Pipeline(Graph graph, const OptimizeOptions& options) : graph_(std::move(graph)), options_(options) {}

  Graph runAll() && {
    if (options_.expandBlocks) run("expand-blocks", expandBlocks);
    run("keep-float16", keepFloat16);
    if (options_.sealWeights) runOnce("seal-weights", sealWeights);
    cleanUp();

    // Shapes and layouts, while every node is still simple.
    run("swap-factors", swapFactors);
    run("slide-states", options_.ringStates ? slideStatesIntoRings : slideStates);
    run("move-transposes", moveTransposes);
    cleanUp();
    run("hoist-slices", hoistSlices);
    run("crop-results", cropResults);
    run("trim-loops", trimLoops);
    run("hoist-invariants", hoistInvariants);
    cleanUp();
    run("crop-results", cropResults);
    run("fold-padding", foldPadding);
    run("fold-frames", foldFrames);
    run("simplify-windows", simplifyWindows);
    if (options_.tieEmbeddings) run("tie-embeddings", tieEmbeddings);
    run("sink-reshapes", sinkReshapes);
    run("sink-concats", sinkConcats);
    cleanUp();

    // Fusion. Requantising goes to its producer first, so that no wide tensor is left between two nodes.
    run("fuse-narrowing-epilogues", fuseNarrowingEpilogues);
    run("find-normalizations", findNormalizations);
    run("sink-reshapes", sinkReshapes);
    run("fuse-maps", fuseMaps);
    run("find-powers", findPowers);
    run("tabulate", tabulate);
    run("fuse-epilogues", fuseEpilogues);
    run("sink-reshapes-of-broadcasts", sinkReshapesOfBroadcasts);
    run("permute-weights", permuteWeights);
    cleanUp();

    // Arithmetic, now that each layer is one node.
    if (options_.removeDeadChannels) {
      run("remove-dead-channels", removeDeadChannels);
      cleanUp();
    }
    run("fold-scales", foldScales);
    run("tabulate", tabulate);
    run("fit-sums", fitSums);
    run("replace-division", replaceDivision);
    cleanUp();
    if (options_.sealWeights) runOnce("seal-padding", sealPadding);
    return std::move(graph_);
  }

 private:
  /// Each of these may uncover work for the others.
  void cleanUp() {
    constexpr int maxRounds = 16;
    std::vector<int> outline;
    for (int round = 0; round < maxRounds && outline != outlineOf(graph_); ++round) {
      outline = outlineOf(graph_);
      run("remove-empty-tensors", removeEmptyTensors);
      run("simplify-control-flow", simplifyControlFlow);
      run("fold-constants", foldConstants);
      run("simplify-indexing", simplifyIndexing);
      run("simplify-movement", simplifyMovement);
      run("simplify-concats", simplifyConcats);
      run("simplify-formulas", simplifyFormulas);
      run("merge-duplicates", mergeDuplicates);
    }
  }

  void run(std::string_view name, Pass pass) {
    if (std::ranges::count(idle_, pass) == 0) withContext(name, [&] { apply(pass); });
    if (options_.afterPass) options_.afterPass(name, graph_);
  }

  /// For a pass that sees to the bodies itself.
  void runOnce(std::string_view name, Pass pass) {
    graph_ = pass(graph_);
    verify(graph_);
    if (options_.afterPass) options_.afterPass(name, graph_);
  }

  void apply(Pass pass) {
    const FoldingBudget budget;
    FoldingBudget::allowFor(weightBytes_);
    Graph result = runEverywhere(pass, graph_);
    if (isUnchanged(graph_, result)) return idle_.push_back(pass);
    graph_ = std::move(result);
    verify(graph_);
    idle_.clear();
  }

  Graph graph_;
  /// The passes that have found nothing to do in this graph.
  std::vector<Pass> idle_;
  const OptimizeOptions& options_;
  const int64_t weightBytes_ = weightBytesOf(graph_);  ///< As imported.
};

}  // namespace

Graph optimize(Graph graph, const OptimizeOptions& options) { return Pipeline(std::move(graph), options).runAll(); }

}  // namespace ingot
