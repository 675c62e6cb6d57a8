#include "optimize/passes/trim_loops.h"

#include <algorithm>
#include <optional>

#include "optimize/bodies.h"
#include "optimize/reshaping.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

/// The trips whose rows are read of one collected result, and how the new loop keeps them.
struct TripsRead {
  enum class Way : uint8_t {
    Collected,
    Last,       ///< A carried value.
    Scattered,  ///< Into a carried value, which has one more row for the other trips to write.
  };

  int64_t first = 0;
  int64_t count = 0;
  Way way = Way::Collected;
};

TripsRead tripsRead(const Uses& uses, Value collected) {
  std::optional<Box> box;
  int slices = 0;
  for (const Node* user : uses.users(*collected.node)) {
    const auto* slice = user->as<op::Slice>();
    if (!slice || user->operands[0] != collected || user->results[0].elements() == 0) continue;
    box = Box::around(*slice).joinedWith(box);
    ++slices;
  }
  if (slices < uses.count(collected)) return {0, collected.shape()[0]};
  return box ? TripsRead{box->starts[0], box->shape[0]} : TripsRead{};
}

int64_t tripsNeeded(const Rewriter& rewriter, const op::Loop& loop, const std::vector<TripsRead>& reads) {
  for (int i = 0; i < loop.carried; ++i) {
    if (rewriter.originalUses().count(rewriter.original().result(i)) > 0) return loop.trips;
  }
  int64_t trips = 1;
  for (const TripsRead& read : reads) trips = std::max(trips, read.first + read.count);
  return callsApplication(rewriter.original()) ? loop.trips : trips;
}

Value scatterRow(GraphBuilder& body, Value rows, Value row, Value trip, const TripsRead& read) {
  const auto place = [&](const Expr& t) { return select(t < read.first, read.count, min(t - read.first, read.count)); };
  return body.scatter(rows, body.reshape(body.map(place, trip), {1}), body.reshape(row, {1, rows.shape()[1]}));
}

Replacement trimLoop(Rewriter& rewriter, const Node& node) {
  using enum TripsRead::Way;
  const auto* loop = node.as<op::Loop>();
  if (!loop || loop->trips < 2) return {};
  std::vector<TripsRead> reads;
  for (int i = loop->carried; i < std::ssize(node.results); ++i)
    reads.push_back(tripsRead(rewriter.originalUses(), rewriter.original().result(i)));
  const int64_t trips = tripsNeeded(rewriter, *loop, reads);

  // For each old result, its position among the new loop's. The collected ones follow all that are carried.
  std::vector<size_t> places(reads.size());
  Values first(node.operands.begin(), node.operands.begin() + loop->carried);
  const auto carryZeros = [&](DType dtype, const Shape& shape) {
    first.push_back(rewriter.broadcast(rewriter.constant(Scalar::ofBits(dtype, 0)), shape));
  };
  const std::span<const Port> outputs = loop->body->outputs;
  for (size_t i = 0; i < reads.size(); ++i) {
    const Value row = outputs[loop->carried + i].value;
    if (reads[i].count == 0) continue;
    places[i] = first.size();
    if (reads[i].first == trips - 1 && !loop->conditional) {
      reads[i].way = Last;
      const auto same = std::ranges::find(outputs, row, &Port::value) - outputs.begin();
      if (same < loop->carried) {
        places[i] = same;
      } else {
        carryZeros(row.dtype(), row.shape());
      }
    } else if (2 * (reads[i].count + 1) <= trips) {
      reads[i].way = Scattered;
      carryZeros(row.dtype(), {reads[i].count + 1, row.type().elements()});
    }
  }
  if (trips == loop->trips && std::ranges::count(reads, Collected, &TripsRead::way) == std::ssize(reads)) return {};
  // The trips are counted in a carried value, since the schedule cannot divide a loop that uses its own number.
  const bool counts = std::ranges::count(reads, Scattered, &TripsRead::way) > 0;
  if (counts) carryZeros(DType::I32, {});

  const Values computed =
      rewriter.loop(trips, loop->conditional, first, [&](GraphBuilder& body, Value trip, const Values& carried) {
        Values arguments = node.operands;
        std::copy_n(carried.begin(), loop->carried, arguments.begin());
        arguments.insert(arguments.begin(), trip);
        const Values old = inlineBody(body, *loop->body, arguments);
        Values next(old.begin(), old.begin() + loop->carried);
        next.resize(carried.size());
        for (size_t i = 0; i < reads.size(); ++i) {
          const Value row = old[loop->carried + i];
          if (reads[i].way == Collected) {
            places[i] = next.size();
            next.emplace_back();
          }
          next[places[i]] =
              reads[i].way == Scattered ? scatterRow(body, carried[places[i]], row, carried.back(), reads[i]) : row;
        }
        if (counts) next[carried.size() - 1] = body.map([](const Expr& t) { return t + 1; }, carried.back());
        return next;
      });

  // Only slices read the padding's operand, and `simplify-movement` takes them straight to it.
  Values results(computed.begin(), computed.begin() + loop->carried);
  for (size_t i = 0; i < reads.size(); ++i) {
    const Shape& whole = node.results[loop->carried + i].shape;
    Value rows = computed[places[i]];
    Dims starts(whole.size(), 0);
    if (reads[i].way != Collected) {
      Shape shape = whole;
      shape[0] = reads[i].count;
      starts[0] = reads[i].first;
      rows = rewriter.reshape(reads[i].way == Last ? rows : rewriter.sliceAxis(rows, 0, 0, shape[0]), shape);
    }
    results.push_back(padToWhole(rewriter, rows, starts, whole));
  }
  return results;
}

}  // namespace

Graph trimLoops(const Graph& graph) { return rewrite(graph, trimLoop); }

}  // namespace ingot::passes
