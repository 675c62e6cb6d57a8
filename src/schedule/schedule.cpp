#include "schedule/schedule.h"

#include "schedule/in_place.h"
#include "schedule/lower.h"
#include "schedule/program_verifier.h"
#include "schedule/regions.h"

namespace ingot {

Program schedule(const Graph& graph, const Target& target, const ScheduleOptions& options) {
  Program program;
  program.inputsSurvive = !options.reuseMemory || (!options.overwriteInputs && options.goal != Goal::Ram);
  ProgramBuilder builder(program, {target, options.goal});
  lowerGraph(graph, builder);
  for (Buffer& buffer : program.buffers) {
    if (buffer.region == Region::Activations) buffer.region = workingRegion(program);
  }
  if (options.reuseMemory) runInPlace(program);
  planRegions(program, target.alignment(), options.reuseMemory);
  verifyProgram(program);
  return program;
}

}  // namespace ingot
