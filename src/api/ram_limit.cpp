#include "api/ram_limit.h"

#include <algorithm>

#include <fmt/format.h>

#include "schedule/regions.h"
#include "support/error.h"

namespace ingot {
namespace {

int64_t peakBytes(const BundleEntry& entry) {
  return std::ranges::max(liveBytes(entry.program, findLifetimes(entry.program)));
}

std::string describePeak(const Bundle& bundle) {
  const Program& program = std::ranges::max_element(bundle.entries, {}, peakBytes)->program;
  std::string text;
  for (const int index : layersAtPeak(program)) {
    const Layer& layer = program.layers[index];
    const std::string name = layer.sources.empty() ? "" : fmt::format("{:?}: ", layer.sources.back());
    text += fmt::format("\n  {}{} gives {}", name, layer.description, toString(layer.result));
  }
  return text.empty() ? "" : ". These layers set the peak:" + text;
}

}  // namespace

std::pair<Bundle, ObjectCode> fitBundle(int64_t limit, const std::function<Bundle(int64_t)>& schedule) {
  // The stack is known only once there is code. Each round leaves more room for it than the last.
  for (int64_t stack = 0;;) {
    const int64_t room = limit - stack;
    Bundle bundle = schedule(room);
    const int64_t regions = bundle.regions().ram();
    if (!generatesMachineCode(bundle.options.object)) {
      usageError("--ram-limit counts the stack, which is unknown where another compiler generates the code");
    }
    ObjectCode code = generateCode(bundle);
    stack = code.stackBytes;
    if (regions + stack <= limit) return {std::move(bundle), std::move(code)};
    if (regions > room) {
      unsupported("no schedule fits {} bytes of RAM; the smallest needs --ram-limit {}, of which {} bytes are stack{}",
                  limit, regions + stack, stack, describePeak(bundle));
    }
  }
}

}  // namespace ingot
