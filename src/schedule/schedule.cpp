#include "schedule/schedule.h"

#include "schedule/in_place.h"
#include "schedule/lower.h"
#include "schedule/program_verifier.h"
#include "schedule/regions.h"
#include "schedule/streaming/depth_first.h"
#include "schedule/streaming/sink_into_loops.h"
#include "schedule/streaming/streaming.h"
#include "schedule/threading/tasks.h"

namespace ingot {
namespace {

Program layerByLayer(const Graph& graph, const KernelOptions& kernels, bool inputsSurvive, bool reuseMemory) {
  Program program{.inputsSurvive = inputsSurvive};
  ProgramBuilder builder(program, kernels);
  lowerGraph(graph, builder);
  if (reuseMemory) runInPlace(program);
  return program;
}

/// Tries ever slower forms, with the preferred kernels and then with those that save memory, until one fits.
Program fitInto(const Graph& graph, const Target& target, Goal preferred, int64_t limit) {
  std::optional<Program> best;
  for (const Goal goal : {preferred, Goal::Ram}) {
    Program program = layerByLayer(graph, {target, goal}, /*inputsSurvive=*/false, /*reuseMemory=*/true);
    ProgramBuilder builder(program, {target, goal});
    do {
      Program streamed = streamToFit(program, builder.options(), limit);
      if (streamed.sizes.ram() <= limit) return streamed;
      if (!best || isNotablySmaller(streamed, *best)) best = std::move(streamed);
    } while (sinkIntoLoops(builder));
  }
  return std::move(*best);
}

}  // namespace

Program schedule(const Graph& graph, const Target& target, const ScheduleOptions& options) {
  Program program;
  if (options.reuseMemory && (options.ramLimit || options.goal == Goal::Ram)) {
    const Goal preferred = options.goal == Goal::Size ? Goal::Size : Goal::Speed;
    program = fitInto(graph, target, preferred, options.ramLimit.value_or(0));
  } else {
    const bool inputsSurvive = !options.reuseMemory || !options.overwriteInputs;
    program = layerByLayer(graph, {target, options.goal}, inputsSurvive, options.reuseMemory);
    ProgramBuilder builder(program, {target, options.goal});
    if (options.threads > 0) {
      splitIntoTasks(builder, options.threads);
    } else if (options.reuseMemory && !target.isMicrocontroller() && options.goal == Goal::Speed) {
      streamThroughCache(builder);
    }
    planRegions(program, target.alignment(), options.reuseMemory);
  }
  verifyProgram(program);
  return program;
}

}  // namespace ingot
