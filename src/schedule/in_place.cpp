#include "schedule/in_place.h"

#include <algorithm>
#include <numeric>

#include "schedule/lifetimes.h"
#include "schedule/views.h"

namespace ingot {

bool canShareBuffer(const Call& call, int read, int written) {
  View output = call.outputs.front();
  if (output.buffer != written) return false;
  output.buffer = read;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const View& input = call.inputs[i];
    if (input.buffer == read && !(call.kernel->canOverwrite(i) && coincide(input, output))) return false;
  }
  return std::none_of(call.outputs.begin() + 1, call.outputs.end(),
                      [&](const View& other) { return other.buffer == read || other.buffer == written; });
}

void runInPlace(Program& program) {
  const Lifetimes lifetimes = findLifetimes(program);
  std::vector<int> home(program.buffers.size());
  std::iota(home.begin(), home.end(), 0);

  for (int64_t now = 0; now < lifetimes.steps.size(); ++now) {
    const auto* call = lifetimes.steps[now] ? std::get_if<Call>(&lifetimes.steps[now]->action) : nullptr;
    if (!call || call->observation != Observation::None) continue;
    const int written = call->outputs.front().buffer;
    if (lifetimes.buffers[written].begin != now) continue;
    for (const View& input : call->inputs) {
      Buffer& kept = program.buffers[home[input.buffer]];
      const Buffer& merged = program.buffers[written];
      if (lifetimes.buffers[input.buffer].end != now + 1 || kept.region != merged.region) continue;
      if (kept.bytes != merged.bytes || !canShareBuffer(*call, input.buffer, written)) continue;
      kept.alignment = std::max(kept.alignment, merged.alignment);
      home[written] = home[input.buffer];
      break;
    }
  }
  replaceBuffers(program.inference, [&](int buffer) { return home[buffer]; });
  for (Placeholder& output : program.outputs) output.buffer = home[output.buffer];
}

}  // namespace ingot
