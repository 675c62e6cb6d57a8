#include "api/ram_limit.h"

#include <fmt/format.h>

#include "bundle/debug/debugging.h"
#include "codegen/codegen.h"
#include "schedule/regions.h"
#include "support/error.h"

namespace ingot {
namespace {

std::string describePeak(const Program& program) {
  std::string text;
  for (const int index : layersAtPeak(program)) {
    const Layer& layer = program.layers[index];
    const std::string name = layer.sources.empty() ? "" : fmt::format("{:?}: ", layer.sources.back());
    text += fmt::format("\n  {}{} gives {}", name, layer.kernel, toString(layer.result));
  }
  return text.empty() ? "" : ". These layers set the peak:" + text;
}

}  // namespace

Program scheduleWithin(int64_t limit, const Graph& graph, const Target& target, ScheduleOptions options,
                       const ObjectOptions& object, const DebugOptions& debug) {
  if (!generatesMachineCode(object)) {
    usageError("--ram-limit counts the stack, which is unknown where another compiler generates the code");
  }
  CodegenOptions trial{.object = {.customBitcode = object.customBitcode, .optimizer = object.optimizer}};
  // The stack is known only once there is code. Each round leaves more room for it than the last.
  for (int64_t stack = 0;;) {
    options.ramLimit = limit - stack;
    Program program = schedule(graph, target, options);
    const int64_t regions = program.sizes.ram();
    trial.debug = planDebugging(program, debug);
    stack = generateObject(program, target, trial).stackBytes;
    if (regions + stack <= limit) return program;
    if (regions > *options.ramLimit) {
      unsupported("no schedule fits {} bytes of RAM; the smallest needs --ram-limit {}, of which {} bytes are stack{}",
                  limit, regions + stack, stack, describePeak(program));
    }
  }
}

}  // namespace ingot
