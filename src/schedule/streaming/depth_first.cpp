#include "schedule/streaming/depth_first.h"

#include <algorithm>

#include "schedule/streaming/stream.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

constexpr int64_t longestChain = 8;
// Planning and verifying a stream simulate each of its runs.
constexpr int64_t mostRuns = 4096;

int64_t resultBytes(const Call& call) { return call.outputs[0].layout.type.bytes(); }

/// The calls from `first` on, of which each but the last hands a large tensor to the next.
std::vector<const Call*> chainFrom(const Program& program, int64_t first, const DataCaches& caches) {
  const int64_t mostWeightBytes = caches.secondLevelBytes / 8 * 3;
  std::vector<const Call*> chain;
  int64_t weightBytes = 0;
  for (int64_t step = first; step < std::min(first + longestChain, std::ssize(program.inference)); ++step) {
    const Call* call = streamable(program.inference[step]);
    if (!call) break;
    weightBytes += constantBytesOf(program, *call);
    const bool isHanded = chain.empty() || (resultBytes(*chain.back()) >= caches.secondLevelBytes &&
                                            touches(program.inference[step], chain.back()->outputs[0].buffer));
    if (!isHanded || weightBytes > mostWeightBytes) break;
    chain.push_back(call);
  }
  return chain;
}

std::vector<StreamStage> stagesOf(const Program& program, std::span<const Call* const> chain,
                                  const DataCaches& caches) {
  std::vector<StreamStage> stages;
  for (const Call* call : chain) {
    const int64_t runs = ceilDiv(std::max(resultBytes(*call), caches.secondLevelBytes), caches.firstLevelBytes / 2);
    stages.push_back(makeStage(program, *call, std::min(runs, mostRuns), Direction::Rising));
  }
  return stages;
}

}  // namespace

// A stream shrinks only buffers that live within it, so the later chains can be planned in the same program.
void streamThroughCache(ProgramBuilder& builder) {
  Program& program = builder.program();
  const DataCaches& caches = builder.options().target.core().caches.value();
  const Lifetimes lifetimes = findLifetimes(program);
  const Dims moments = momentsOfSteps(program, lifetimes);
  Block steps;
  for (int64_t first = 0; first < std::ssize(program.inference);) {
    const std::vector<const Call*> chain = chainFrom(program, first, caches);
    const int64_t end = first + std::ssize(chain);
    const std::vector<StreamStage> stages =
        chain.size() > 1 ? stagesOf(program, chain, caches) : std::vector<StreamStage>();
    std::optional<Stream> stream =
        stages.empty() ? std::nullopt : planStream(program, lifetimes, {moments[first], moments[end]}, stages);
    if (stream && !stream->rings.empty()) {
      stream->overlaps.clear();
      steps.push_back({buildStream(*stream, stages, Direction::Rising, builder)});
      first = end;
    } else {
      steps.push_back(std::move(program.inference[first++]));
    }
  }
  program.inference = std::move(steps);
}

}  // namespace ingot
