#include "bundle/stream_facts.h"

#include <algorithm>

#include <fmt/core.h>

namespace ingot {

std::vector<StreamFact> streamFactsOf(const Placeholder& port, bool isOutput) {
  if (!port.streaming) return {};
  const auto& [axis, delay, window] = *port.streaming;
  if (!axis) {
    return {{"window", window,
             window > 0
                 ? fmt::format("It is the model's result for the newest {} samples, once so many have come.", window)
                 : "It is the model's result for all the samples since the reset."}};
  }
  std::vector<StreamFact> facts{
      {"stream_axis", *axis, fmt::format("Each call has the next block along axis {}.", *axis)}};
  if (isOutput) facts.push_back({"delay", delay, fmt::format("The model's sample t comes as sample t + {}.", delay)});
  return facts;
}

std::optional<int64_t> largestDelayOf(const Program& program) {
  std::optional<int64_t> largest;
  for (const Placeholder& output : program.outputs) {
    if (output.streaming) largest = std::max(largest.value_or(0), output.streaming->delay);
  }
  return largest;
}

}  // namespace ingot
