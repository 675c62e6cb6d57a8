#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "stream/signal.h"

namespace ingot::stream {

/// How much a call brings. Every signal has a whole number of rows for each tick.
struct Tempo {
  /// Those of the first input's longest block.
  int64_t samples = 1;
  int64_t mostTicks = 1;
  /// An int32; null if each call is one tick.
  Value ticks;
};

/// What a window gives a block of outputs from.
struct Spanned {
  /// The rows that it reads, and how it slides over them.
  Value rows;
  WindowAxis window;
  /// The result, but for its block.
  Signal result;
};

/// Adds to a graph the states that let it look back: rings of rows, and clocks.
class History {
 public:
  History(GraphBuilder& builder, Tempo tempo, std::set<std::string>& stateNames)
      : builder_(builder), tempo_(tempo), stateNames_(&stateNames) {}
  /// For a loop's body, which can have no state, but reads the clocks around it.
  History(GraphBuilder& body, History& outer) : builder_(body), tempo_(outer.tempo_), outer_(&outer) {}

  const Tempo& tempo() const { return tempo_; }
  /// States are named after this from here on.
  void setOwner(std::string name) { owner_ = std::move(name); }
  Value addState(std::string_view role, Tensor initial);

  /// What the count of a call's rows is always a multiple of.
  int64_t grainOf(int64_t rows) const { return rows / tempo_.mostTicks; }
  /// How many of a block's `rows` this call has; null if it has all.
  Value countOf(int64_t rows);
  /// The number of rows before this call's. It stops long after any signal has begun, and before it could overflow.
  Value clockOf(int64_t rows);
  /// A bool: whether the first input has had so many samples, with this call's.
  Value hasReached(int64_t samples);
  /// For each of `count` rows from the block's first on, which row of the model's tensor it is.
  Value rowNumbers(const Signal& signal, int64_t count);
  /// The block, marked as read only as far as this call has rows.
  Value counted(const Signal& signal, std::optional<Scalar> beyond = {});
  /// The block with `fill` in the rows before `row` of the model's tensor.
  Value filledBefore(const Signal& signal, int64_t row, Scalar fill);
  /// The block of a signal of indices, with 0 in the rows that are none of the model's, where one could be out of
  /// range.
  Value harmlessIndices(Signal signal);

  /// Without a lead, and with the least delay that allows this.
  Signal plain(const Signal& signal) { return delayed(signal, leastDelay(signal)); }
  static int64_t leastDelay(const Signal& signal);
  /// Without a lead.
  Signal delayed(const Signal& signal, int64_t delay);
  Signal padded(Signal signal, Lead lead, int64_t after);

  /// What the reader of a span can make use of.
  enum class Reader : uint8_t { Rows, Pool, Conv };
  /// `fill` is what the window's padding counts as, and `extent` is that of the model's result.
  Spanned span(Signal signal, const WindowAxis& window, Scalar fill, int64_t extent, Reader reader);
  /// The `count` rows that begin `back` rows before the end of this call's.
  Value latest(const Signal& signal, int64_t back, int64_t count);

  /// `rows` rows from each of the `starts`, which count from `back` rows before the block. The ring's axes lie in that
  /// `order`.
  Value recall(Value block, int axis, Value count, int64_t back, const Dims& starts, int64_t rows, Scalar initial,
               const Dims& order);

 private:
  /// The lead's fill is in place. Its copies are left to `withCopiedLead`.
  Value recall(const Signal& signal, int64_t back, const Dims& starts, int64_t rows, bool keepsLayout);
  Value withCopiedLead(const Signal& signal, int64_t back, int64_t rows, int64_t reach);

  struct Recalled {
    Value block;
    /// All else that tells one history from another.
    Dims details;
    Value rows;
  };

  GraphBuilder& builder_;
  Tempo tempo_;
  std::set<std::string>* stateNames_ = nullptr;
  History* outer_ = nullptr;
  std::string owner_;
  std::map<int64_t, Value> counts_;
  std::map<int64_t, Value> clocks_;
  std::vector<Recalled> recalled_;
};

}  // namespace ingot::stream
