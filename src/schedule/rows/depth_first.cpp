#include "schedule/rows/depth_first.h"

#include <algorithm>

#include "schedule/calls.h"
#include "schedule/rows/row_loop.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

constexpr int64_t longestChain = 8;
// Planning and verifying a row loop simulate each of its runs.
constexpr int64_t mostRuns = 4096;

int64_t resultBytes(const Call& call) { return call.outputs[0].layout.type.bytes(); }

/// The calls from `first` on, of which each but the last hands a large tensor to the next.
std::vector<const Call*> chainFrom(const Program& program, int64_t first, const DataCaches& caches) {
  const int64_t mostWeightBytes = caches.secondLevelBytes / 8 * 3;
  std::vector<const Call*> chain;
  int64_t weightBytes = 0;
  for (int64_t step = first; step < std::min(first + longestChain, std::ssize(program.inference)); ++step) {
    const Call* call = stageable(program.inference[step]);
    if (!call) break;
    weightBytes += constantBytesOf(program, *call);
    const bool isHanded = chain.empty() || (resultBytes(*chain.back()) >= caches.secondLevelBytes &&
                                            touches(program.inference[step], chain.back()->outputs[0].buffer));
    if (!isHanded || weightBytes > mostWeightBytes) break;
    chain.push_back(call);
  }
  return chain;
}

std::vector<RowStage> stagesOf(const Program& program, std::span<const Call* const> chain, const DataCaches& caches) {
  std::vector<RowStage> stages;
  for (const Call* call : chain) {
    const int64_t runs = ceilDiv(std::max(resultBytes(*call), caches.secondLevelBytes), caches.firstLevelBytes / 2);
    stages.push_back(makeStage(program, *call, std::min(runs, mostRuns), Direction::Rising));
  }
  return stages;
}

}  // namespace

// A row loop shrinks only buffers that live within it, so the later chains can be planned in the same program.
void passRowsThroughCache(ProgramBuilder& builder) {
  Program& program = builder.program();
  const DataCaches& caches = builder.options().target.core().caches.value();
  const Lifetimes lifetimes = findLifetimes(program);
  const Dims moments = momentsOfSteps(program, lifetimes);
  Block steps;
  for (int64_t first = 0; first < std::ssize(program.inference);) {
    const std::vector<const Call*> chain = chainFrom(program, first, caches);
    const int64_t end = first + std::ssize(chain);
    const std::vector<RowStage> stages = chain.size() > 1 ? stagesOf(program, chain, caches) : std::vector<RowStage>();
    std::optional<RowLoop> rowLoop =
        stages.empty() ? std::nullopt : planRowLoop(program, lifetimes, {moments[first], moments[end]}, stages);
    if (rowLoop && !rowLoop->rings.empty()) {
      rowLoop->overlaps.clear();
      steps.push_back({buildRowLoop(*rowLoop, stages, Direction::Rising, builder)});
      first = end;
    } else {
      steps.push_back(std::move(program.inference[first++]));
    }
  }
  program.inference = std::move(steps);
}

}  // namespace ingot
