#include "schedule/stints.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "schedule/call_parts.h"
#include "schedule/calls.h"
#include "schedule/regions.h"
#include "support/arithmetic.h"
#include "support/bisection.h"
#include "support/error.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// Parts of the last axis are long enough to be computed as the whole would be.
constexpr int64_t shortestLine = 8;

/// An estimate may be low, so a bound needs a margin. Only products count their own instructions, and no kernel knows
/// that it will have to take elements one by one.
double mostCyclesOf(const Call& call, int64_t rows, const Core& core) {
  constexpr double marginOfProducts = 1.2;
  constexpr double marginOfOthers = 2.5;
  const Kernel& kernel = *call.kernel;
  const TensorType& result = call.outputs[0].layout.type;
  const std::optional<int> axis = kernel.rowAxis();
  const int64_t elements = axis ? result.elements() / result.shape[*axis] * rows : result.elements();
  const double ofMoves = cyclesOf({.simple = 2, .loads = 1, .stores = 1, .branches = 1}, core) * elements;
  const auto isScattered = [](const View& view) { return !view.layout.meets(LayoutNeed::DenseLastAxis); };
  const bool goesOneByOne = kernel.facts().kind == KernelKind::Gather || kernel.facts().kind == KernelKind::Scatter ||
                            std::ranges::any_of(call.inputs, isScattered) || isScattered(call.outputs[0]);
  const double cycles = kernel.cycles(rows) * (kernel.facts().macs > 0 ? marginOfProducts : marginOfOthers);
  return std::max(cycles, goesOneByOne ? ofMoves : 0) + 2 * cyclesOfCall(core);
}

int64_t longestStint(std::span<const Call> calls) {
  int64_t cycles = 0;
  for (const Call& call : calls) cycles = std::max(cycles, call.stint->cycles);
  return cycles;
}

class StintDivider {
 public:
  StintDivider(ProgramBuilder& builder, int64_t limit) : builder_(builder), limit_(limit) {}

  /// The first way that is short enough, or else the shortest.
  std::vector<Call> divided(Call call) {
    call.stint = stintOf(call);
    std::vector<Call> best{call};
    const Kernel& kernel = *call.kernel;
    // Parts would each store the shared weights again, and an observed layer is shown as one call.
    if (kernel.facts().sharesFilter || call.observation != Observation::None) return best;

    const TensorType& result = call.outputs[0].layout.type;
    if (const std::optional<Partition>& partition = kernel.facts().partition) {
      const int64_t granule = partition->sharesInput ? channelGranule(call, builder_.options().target) : 1;
      tryParts(call, *partition, granule, best,
               [&](Range range, const KernelOptions& options) { return kernel.part(range, options); });
    }
    for (int axis = 0; axis < result.rank() && !call.inputs.empty(); ++axis) {
      if (axis == kernel.rowAxis()) continue;
      tryParts(call, {.axis = axis}, axis + 1 == result.rank() ? shortestLine : 1, best,
               [&](Range range, const KernelOptions& options) { return kernel.slice(axis, range, options); });
    }
    return best;
  }

 private:
  using PartMaker = std::function<std::optional<KernelPart>(Range, const KernelOptions&)>;

  /// Ever more parts, for as long as `best` is too long.
  void tryParts(const Call& call, const Partition& partition, int64_t granule, std::vector<Call>& best,
                const PartMaker& make) {
    if (!canDivide(call, partition)) return;
    const int64_t extent = call.outputs[0].layout.type.shape[partition.axis];
    const int64_t most = ceilDiv(extent, granule);
    for (int64_t count = 1; count < most && longestStint(best) > limit_;) {
      count = std::min(std::max(count + ceilDiv(count, 4), ceilDiv(call.stint->cycles, limit_)), most);
      // Parts that have the same weights and the same size pack them alike, so they are stored once.
      while (call.kernel->facts().macs > 0 && granule == 1 && extent % count != 0) ++count;
      std::vector<Call> parts;
      const bool exist = std::ranges::all_of(divideWithoutSliver(extent, count, granule), [&](Range range) {
        std::optional<Call> part = partOf(call, partition, range, make);
        if (part) parts.push_back(std::move(*part));
        return part.has_value();
      });
      if (exist && longestStint(parts) < longestStint(best)) best = std::move(parts);
    }
  }

  /// It runs when the whole call would, and in its scratch.
  std::optional<Call> partOf(const Call& call, const Partition& partition, Range range, const PartMaker& make) {
    for (const Goal goal : {builder_.options().goal, Goal::Ram}) {
      std::optional<KernelPart> kernel =
          make(range, {.target = builder_.options().target, .goal = goal, .mostScratchBytes = scratchOf(call)});
      std::optional<Call> part = kernel ? callOfPart(call, *kernel, partition, range, builder_) : std::nullopt;
      if (!part) continue;
      if (call.pace) {
        const std::optional<int> axis = call.kernel->rowAxis();
        if (part->kernel->rowAxis() != axis || axis == partition.axis) continue;
        part->rows = call.rows;
        part->pace = call.pace;
      }
      part->scratch = call.scratch;
      part->stint = stintOf(*part);
      if (fitsScratch(*part, part->stint->rows)) return part;
    }
    return std::nullopt;
  }

  static bool fitsScratch(const Call& call, int64_t rows) {
    const int64_t rest = rows > 0 ? call.rows.size() % rows : 0;
    return std::max(call.kernel->scratchBytes(rows), rest > 0 ? call.kernel->scratchBytes(rest) : 0) <= scratchOf(call);
  }

  Stint stintOf(const Call& call) const {
    const Core& core = builder_.options().target.core();
    const auto cyclesOfRows = [&](int64_t rows) { return std::llround(mostCyclesOf(call, rows, core)); };
    const int64_t all = call.rows.size();
    if (all < 2 || call.kernel->facts().hook) return {all, cyclesOfRows(all)};

    const int64_t granule = rowGranule(*call.kernel, call.outputs[0].layout.type.shape[*call.kernel->rowAxis()]);
    const auto stintOfRows = [&](int64_t rows) {
      return Stint{rows, std::max(cyclesOfRows(rows), all % rows > 0 ? cyclesOfRows(all % rows) : 0)};
    };
    const auto isPossible = [&](int64_t rows) { return (!call.pace || all % rows == 0) && fitsScratch(call, rows); };
    const auto suits = [&](int64_t rows) {
      return (rows == all || rows < granule || rows % granule == 0) && isPossible(rows) &&
             stintOfRows(rows).cycles <= limit_;
    };
    if (suits(all)) return stintOfRows(all);
    const int64_t most = lastWhere(1, all, [&](int64_t rows) { return cyclesOfRows(rows) <= limit_; });
    // A shorter stint at the end is another copy of the kernel's code.
    for (int64_t rows = most; 3 * rows >= most; --rows) {
      if (all % rows == 0 && suits(rows)) return stintOfRows(rows);
    }
    for (int64_t rows = most; rows > 0; --rows) {
      if (suits(rows)) return stintOfRows(rows);
    }
    int64_t fewest = 1;
    while (fewest < all && !isPossible(fewest)) ++fewest;
    return stintOfRows(fewest);
  }

  ProgramBuilder& builder_;
  int64_t limit_;
};

}  // namespace

void divideIntoStints(ProgramBuilder& builder, int64_t cycles) {
  Program& program = builder.program();
  program.yieldCycles = cycles;
  StintDivider divider(builder, cycles);
  replaceCalls(program.inference, [&](Call call) { return divider.divided(std::move(call)); });
  replanConstants(program);

  const Call* longest = nullptr;
  forEachCall(program.inference, [&](const Call& call) {
    if (call.stint->cycles > (longest ? longest->stint->cycles : cycles)) longest = &call;
  });
  if (!longest) return;
  unsupported(
      "no schedule gives way every {} modelled cycles; the least is --yield-every {}. This layer cannot be divided "
      "further:\n  {}",
      cycles, longest->stint->cycles, toString(program.layers[longest->layer]));
}

}  // namespace ingot
