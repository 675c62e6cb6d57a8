#include "schedule/schedule.h"

#include <algorithm>

#include "kernels/conv/shared_filters.h"
#include "schedule/calls.h"
#include "schedule/graph_lowering.h"
#include "schedule/in_place.h"
#include "schedule/program_verifier.h"
#include "schedule/regions.h"
#include "schedule/rows/depth_first.h"
#include "schedule/rows/fitting.h"
#include "schedule/rows/sink_into_loops.h"
#include "schedule/staging.h"
#include "schedule/stints.h"
#include "schedule/threading/tasks.h"

namespace ingot {
namespace {

void endStage(std::string_view stage, const Program& program, const ScheduleOptions& options) {
  if (options.afterStage) options.afterStage(stage, program);
}

Program layerByLayer(const Graph& graph, KernelOptions kernels, const ScheduleOptions& options) {
  kernels.spareFlashBytes = options.spareFlashBytes;
  Program program{.inputsSurvive = options.keepInputs || !options.reuseMemory || !options.overwriteInputs};
  SharedFilters ownFilters;
  if (!options.sharedFilters) ownFilters.add(graph);
  ProgramBuilder builder(program, kernels, options.sharedFilters ? options.sharedFilters : &ownFilters);
  if (options.yieldCycles > 0) builder.preferShortCalls();
  lowerGraph(graph, options.rowPorts, builder);
  endStage("lower", program, options);
  if (options.isObserved) {
    observeLayers(builder, options.isObserved);
    endStage("observe-layers", program, options);
  }
  if (options.reuseMemory) {
    runInPlace(program);
    endStage("run-in-place", program, options);
    // A schedule that is to save RAM sinks the products itself, and further.
    const bool isDefault = !options.ramLimit && options.goal != Goal::Ram && options.threads == 0;
    if (isDefault && kernels.target.core().runsFromFlash) sinkIntoLoopsCheaply(builder);
  }
  for (const auto* list : {&program.inputs, &program.states, &program.outputs}) {
    for (const Placeholder& placeholder : *list) {
      int64_t& alignment = program.buffers[placeholder.buffer].alignment;
      alignment = std::max(alignment, options.alignment);
    }
  }
  return program;
}

KernelOptions optionsOfParts(const Target& target, const ScheduleOptions& options) {
  return {target, options.goal == Goal::Size ? Goal::Size : Goal::Speed};
}

/// With the tasks that fit `limit`, or the RAM that the planned program takes anyway. Where the planner cannot place
/// them all, it tries those that need no scratch.
Program withTasksWithin(Program program, const Target& target, const ScheduleOptions& options, int64_t limit) {
  const int64_t spare = std::max<int64_t>(limit - program.regions.ram(), 0);
  for (const int64_t mostLiveBytes : {program.regions[workingRegion(program)].bytes + spare, int64_t{0}}) {
    Program split = program;
    ProgramBuilder builder(split, optionsOfParts(target, options));
    splitIntoTasks(builder, options.threads, mostLiveBytes);
    endStage("split-into-tasks", split, options);
    planRegions(split, target.alignment(), /*reuse=*/true);
    if (split.regions.ram() <= program.regions.ram() + spare) return split;
  }
  return program;
}

/// Tries ever slower forms until one fits, with the preferred kernels and then with those that save memory. On a few
/// rows at a time, the latter can be the faster.
Program fitInto(const Graph& graph, const Target& target, ScheduleOptions options) {
  options.overwriteInputs = true;
  const Goal preferred = options.goal == Goal::Size ? Goal::Size : Goal::Speed;
  const int64_t limit = std::max<int64_t>(options.ramLimit.value_or(0) - options.memory.stagingBytes.value_or(0), 0);
  const auto fits = [&](const Program& program) { return program.regions.ram() <= limit; };
  const auto cycles = [&](const Program& program) { return cyclesOf(program.inference, target.core()); };
  const auto isBetter = [&](const Program& later, const Program& earlier) {
    return fits(earlier) ? fits(later) && cycles(later) < cycles(earlier)
                         : fits(later) || isNotablySmaller(later, earlier);
  };
  std::optional<Program> best;
  for (const Goal goal : {preferred, Goal::Ram}) {
    Program program = layerByLayer(graph, {target, goal}, options);
    ProgramBuilder builder(program, {target, goal});
    bool hasFitted = false;
    bool hasSunk = false;
    do {
      Program byRows = fitByRows(program, builder.options(), limit);
      endStage("rows-to-fit", byRows, options);
      hasFitted = fits(byRows);
      // Other kernels cost far less time than sinking does, so any saving will do.
      const bool isSmaller = best && !hasSunk && !fits(*best) && byRows.regions.ram() < best->regions.ram();
      if (!best || isSmaller || isBetter(byRows, *best)) best = std::move(byRows);
      hasSunk = true;
    } while (!hasFitted && sinkIntoLoops(builder));
    // Small code was asked for, and with caches the other kernels are the same.
    if (hasFitted && (goal == Goal::Size || target.core().caches || cycles(*best) <= cycles(program))) break;
  }
  return options.threads > 0 ? withTasksWithin(std::move(*best), target, options, limit) : std::move(*best);
}

Program fastest(const Graph& graph, const Target& target, const ScheduleOptions& options) {
  Program program = layerByLayer(graph, {target, options.goal}, options);
  ProgramBuilder builder(program, {target, options.goal});
  const bool isForSpeed = options.reuseMemory && options.threads == 0 && options.goal == Goal::Speed;
  const bool hasCaches = target.core().caches.has_value();
  // The layers of a row loop need all their weights at once.
  const double slowdown = isForSpeed && !hasCaches && !options.memory.stagingBytes ? options.slowdownForRam : 0;
  if (slowdown > 0 || (options.reuseMemory && !hooksOf(program).empty())) {
    program = saveRamCheaply(program, builder.options(), slowdown);
    endStage("rows-to-save", program, options);
    if (options.threads == 0 && (!isForSpeed || !hasCaches)) return program;
  }
  if (isForSpeed && hasCaches) {
    passRowsThroughCache(builder);
    endStage("rows-through-cache", program, options);
  } else if (options.threads > 0) {
    splitIntoTasks(builder, options.threads);
    endStage("split-into-tasks", program, options);
  }
  planRegions(program, target.alignment(), options.reuseMemory);
  return program;
}

/// The states keep their places, and each inference still updates them.
void leaveStatesToCaller(Program& program) {
  std::ranges::move(program.states, std::back_inserter(program.inputs));
  program.states.clear();
  program.reset.clear();
}

}  // namespace

Program schedule(const Graph& graph, const Target& target, const ScheduleOptions& options) {
  const bool isShortOfRam = options.reuseMemory && (options.ramLimit || options.goal == Goal::Ram);
  const std::optional<int64_t> staging = options.memory.stagingBytes;
  Program program = isShortOfRam ? fitInto(graph, target, options) : fastest(graph, target, options);
  program.threads = options.threads;
  const KernelOptions ofParts = optionsOfParts(target, options);
  if (staging) divideForStaging(program, ofParts, *staging);
  if (options.yieldCycles > 0) {
    ProgramBuilder builder(program, ofParts);
    divideIntoStints(builder, options.yieldCycles);
    endStage("divide-into-stints", program, options);
  }
  if (staging) {
    stageWeights(program, ofParts, *staging);
    endStage("stage-weights", program, options);
  }
  if (options.statesAreInputs) leaveStatesToCaller(program);
  endStage("plan-regions", program, options);
  verifyProgram(program);
  return program;
}

}  // namespace ingot
