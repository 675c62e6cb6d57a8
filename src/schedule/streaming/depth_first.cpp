#include "schedule/streaming/depth_first.h"

#include <algorithm>

#include "schedule/streaming/stream.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

// For a second-level cache of 256 KiB or more.
constexpr int64_t largeTensorBytes = 256 << 10;
constexpr int64_t mostWeightBytes = 96 << 10;
constexpr int64_t bytesPerRun = 16 << 10;
constexpr int64_t longestChain = 8;

int64_t resultBytes(const Call& call) { return call.outputs[0].layout.type.bytes(); }

/// The calls from `first` on, of which each but the last hands a large tensor to the next.
std::vector<const Call*> chainFrom(const Program& program, int64_t first) {
  std::vector<const Call*> chain;
  int64_t weightBytes = 0;
  for (int64_t step = first; step < std::min(first + longestChain, std::ssize(program.inference)); ++step) {
    const Call* call = streamable(program.inference[step]);
    if (!call) break;
    weightBytes += constantBytesOf(program, *call);
    const bool isHanded = chain.empty() || (resultBytes(*chain.back()) >= largeTensorBytes &&
                                            touches(program.inference[step], chain.back()->outputs[0].buffer));
    if (!isHanded || weightBytes > mostWeightBytes) break;
    chain.push_back(call);
  }
  return chain;
}

}  // namespace

void streamThroughCache(ProgramBuilder& builder) {
  const Program plain = builder.program();
  const Lifetimes lifetimes = findLifetimes(plain);
  const Dims moments = momentsOfSteps(plain, lifetimes);
  Block steps;
  for (int64_t first = 0; first < std::ssize(plain.inference);) {
    const std::vector<const Call*> chain = chainFrom(plain, first);
    std::vector<Stage> owned;
    owned.reserve(chain.size());
    std::vector<const Stage*> stages;
    std::optional<Stream> stream;
    if (chain.size() > 1) {
      for (const Call* call : chain) {
        const int64_t runs = ceilDiv(std::max(resultBytes(*call), largeTensorBytes), bytesPerRun);
        stages.push_back(&owned.emplace_back(makeStage(plain, *call, runs, Direction::Rising)));
      }
      stream = planStream(plain, lifetimes, {moments[first], moments[first + std::ssize(chain)]}, stages);
    }
    if (stream && !stream->rings.empty()) {
      stream->overlaps.clear();
      steps.push_back({buildStream(*stream, stages, Direction::Rising, builder)});
      first += std::ssize(chain);
    } else {
      steps.push_back(plain.inference[first++]);
    }
  }
  builder.program().inference = std::move(steps);
}

}  // namespace ingot
