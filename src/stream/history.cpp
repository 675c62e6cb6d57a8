#include "stream/history.h"

#include <algorithm>
#include <numeric>

#include "graph/slide.h"
#include "import/axes.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::stream {
namespace {

constexpr int64_t lastClockRow = 1 << 30;

Scalar zeroLike(Value value) { return Scalar::ofInteger(value.dtype(), 0); }

/// How many of a signal's first rows its lead needs.
int64_t reachOf(const Lead& lead) {
  int64_t reach = 0;
  for (int64_t row = 0; row < std::ssize(lead.shifts); ++row) reach = std::max(reach, row + lead.shifts[row] + 1);
  return reach;
}

/// Has `work` done on the signal with an axis for its groups, and merges the result's again.
Value inGroups(GraphBuilder& builder, Signal signal, const std::function<Value(const Signal&)>& work) {
  if (signal.groups == 1) return work(signal);
  const int axis = signal.axis++;
  const Shape& shape = signal.block.shape();
  signal.block =
      builder.reshape(signal.block, withAxis(replaced(shape, axis, shape[axis] / signal.groups), axis, signal.groups));
  signal.groups = 1;
  return mergeAxes(builder, work(signal), axis, axis + 2);
}

}  // namespace

Value History::addState(std::string_view role, Tensor initial) {
  if (!stateNames_) throw Obstacle("it looks along time from within a loop that runs along another axis");
  const std::string wanted = owner_.empty() ? std::string(role) : fmt::format("{}_{}", owner_, role);
  std::string name = wanted;
  for (int number = 2; !stateNames_->insert(name).second; ++number) name = fmt::format("{}{}", wanted, number);
  return builder_.addState(std::move(name), std::move(initial));
}

Value History::countOf(int64_t rows) {
  if (!tempo_.ticks) return {};
  Value& count = counts_[rows];
  const int64_t grain = grainOf(rows);
  if (!count) count = grain == 1 ? tempo_.ticks : builder_.map([&](Expr ticks) { return ticks * grain; }, tempo_.ticks);
  return count;
}

Value History::clockOf(int64_t rows) {
  if (outer_) return outer_->clockOf(rows);
  Value& clock = clocks_[rows];
  if (clock) return clock;
  // The name does not depend on the block, so that entries with different ones can share the clock.
  const int64_t common = std::gcd(rows, tempo_.samples);
  const std::string owner = std::exchange(owner_, "clock");
  clock = addState(fmt::format("{}_in_{}", rows / common, tempo_.samples / common),
                   Tensor::filled({}, Scalar::ofInteger(DType::I32, 0)));
  owner_ = owner;
  const Value count = tempo_.ticks ? countOf(rows) : builder_.constant(Scalar::ofInteger(DType::I32, rows));
  const auto advance = [](Expr now, Expr more) { return select(now < lastClockRow, now + more, now); };
  builder_.updateState(clock, builder_.map(advance, clock, count));
  return clock;
}

Value History::hasReached(int64_t samples) {
  const Value count =
      tempo_.ticks ? countOf(tempo_.samples) : builder_.constant(Scalar::ofInteger(DType::I32, tempo_.samples));
  return builder_.map([&](Expr now, Expr more) { return now + more >= samples; }, clockOf(tempo_.samples), count);
}

Value History::rowNumbers(const Signal& signal, int64_t count) {
  return builder_.map([&](Expr row, Expr clock) { return row + (clock - signal.delay); },
                      builder_.iota({DType::I32, {count}}, 0), clockOf(signal.rows()));
}

Value History::counted(const Signal& signal, std::optional<Scalar> beyond) {
  if (!tempo_.ticks) return signal.block;
  return inGroups(builder_, signal,
                  [&](const Signal& x) { return builder_.mask(x.block, x.axis, countOf(x.rows()), beyond); });
}

Value History::filledBefore(const Signal& signal, int64_t row, Scalar fill) {
  if (signal.delay + row <= 0) return signal.block;
  const Value numbers = alongAxis(builder_, rowNumbers(signal, signal.rows()), signal.axis, signal.block.rank());
  return builder_.map([&](Expr x, Expr number) { return select(number < row, fill, x); }, signal.block, numbers);
}

Value History::harmlessIndices(Signal signal) {
  const Scalar zero = zeroLike(signal.block);
  if (signal.delay > 0)
    signal.block = inGroups(builder_, signal, [&](const Signal& x) { return filledBefore(x, 0, zero); });
  return counted(signal, zero);
}

int64_t History::leastDelay(const Signal& signal) {
  return std::max<int64_t>(signal.delay + std::max<int64_t>(reachOf(signal.lead) - 1, 0), 0);
}

Signal History::delayed(const Signal& signal, int64_t delay) {
  if (delay == signal.delay && signal.lead.rows == 0) return signal;
  Signal result = signal;
  result.block = inGroups(builder_, signal, [&](const Signal& x) {
    const int64_t back = delay - x.delay;
    if (x.lead.shifts.empty()) return recall(x, back, {0}, x.rows(), /*keepsLayout=*/false);
    return withCopiedLead(x, back, x.rows(), x.rows() + reachOf(x.lead) - 1);
  });
  result.delay = delay;
  result.lead = {};
  return result;
}

Signal History::padded(Signal signal, Lead lead, int64_t after) {
  const int64_t before = lead.rows;
  if (before > 0) {
    if (!lead.fill || lead.fill != signal.lead.fill) signal = plain(signal);
    lead.rows += signal.lead.rows;
    signal.lead = std::move(lead);
  }
  signal.extent += before + after;
  signal.delay -= before;
  signal.settled += before;
  signal.ending += before;
  return signal;
}

Spanned History::span(Signal signal, const WindowAxis& window, Scalar fill, int64_t extent, Reader reader) {
  if (signal.groups > 1) throw Obstacle("it slides along an axis in which a reshape has merged time with another");
  const int64_t stride = window.stride;
  if (const int64_t grain = grainOf(signal.rows()); grain % stride != 0)
    throw Obstacle(fmt::format("it has a stride of {}", stride), stride / std::gcd(grain, stride));
  signal = padded(signal, {window.before, fill}, window.after);

  const int64_t outputs = signal.rows() / stride;
  const int64_t reach = std::max(window.span(), reachOf(signal.lead));
  const int64_t delay = std::max<int64_t>(ceilDiv(signal.delay + reach - stride, stride), 0);
  const int64_t back = delay * stride - signal.delay;
  const int64_t lastStart = (outputs - 1) * stride;
  Spanned span{.window = {.size = window.size, .stride = stride, .dilation = window.dilation},
               .result = {.axis = signal.axis,
                          .extent = extent,
                          .delay = delay,
                          .settled = ceilDiv(signal.settled, stride),
                          .ending = std::min(floorDiv(signal.ending - window.span(), stride) + 1, extent)}};
  // Integer tiles copy all the rows that a window spans to a band.
  const std::optional<SparseTaps> taps =
      sparseTaps(span.window, outputs, reader == Reader::Conv && !isFloat(fill.dtype()));
  if (!signal.lead.shifts.empty()) {
    span.rows = withCopiedLead(signal, back, lastStart + window.span(), lastStart + reach);
  } else if (taps && reader != Reader::Rows) {
    span.rows = recall(signal, back, taps->starts, taps->rows, reader == Reader::Conv);
    span.window = taps->window;
  } else {
    span.rows = recall(signal, back, {0}, lastStart + window.span(), reader == Reader::Conv);
  }
  return span;
}

Value History::latest(const Signal& signal, int64_t back, int64_t count) {
  return inGroups(builder_, signal, [&](const Signal& x) {
    if (!tempo_.ticks) return recall(x, back - x.rows(), {0}, count, /*keepsLayout=*/false);
    const Value rows = builder_.map(std::plus(), builder_.iota({DType::I32, {count}}, 0), countOf(x.rows()));
    return builder_.gather(recall(x, back, {0}, count + x.rows(), /*keepsLayout=*/false), rows, x.axis);
  });
}

Value History::withCopiedLead(const Signal& signal, int64_t back, int64_t rows, int64_t reach) {
  const Dims shifts = joined(signal.lead.shifts, {0});
  const Tensor table = Tensor::ofIntegers({DType::I32, {std::ssize(shifts)}}, shifts);
  const auto source = [&](Expr row, Expr number) { return min(row + lookup(table, number - back), reach - 1); };
  const Value sources = builder_.map(source, builder_.iota({DType::I32, {rows}}, 0), rowNumbers(signal, rows));
  return builder_.gather(recall(signal, back, {0}, reach, /*keepsLayout=*/false), sources, signal.axis);
}

Value History::recall(const Signal& signal, int64_t back, const Dims& starts, int64_t rows, bool keepsLayout) {
  const Lead& lead = signal.lead;
  const Scalar initial = lead.fill.value_or(zeroLike(signal.block));
  const int64_t filledRows = lead.fill ? signal.delay + lead.rows : 0;
  const Dims details = joined({signal.axis, back, rows, filledRows, static_cast<int64_t>(initial.bits())}, starts);
  for (const Recalled& earlier : recalled_) {
    if (earlier.block == signal.block && earlier.details == details) return earlier.rows;
  }
  const Value block = lead.fill ? filledBefore(signal, lead.rows, initial) : signal.block;
  const Dims order = keepsLayout ? identityPermutation(block.rank()) : rowsFirst(block.rank(), signal.axis);
  const Value result = recall(block, signal.axis, countOf(signal.rows()), back, starts, rows, initial, order);
  return recalled_.emplace_back(Recalled{signal.block, details, result}).rows;
}

Value History::recall(Value block, int axis, Value count, int64_t back, const Dims& starts, int64_t rows,
                      Scalar initial, const Dims& order) {
  if (back <= 0) {
    if (count) block = builder_.mask(block, axis, count);
    GraphBuilder::Values pieces;
    for (const int64_t start : starts) pieces.push_back(builder_.sliceAxis(block, axis, start - back, rows));
    return builder_.concat(pieces, axis);
  }
  const Dims places = invertPermutation(order);
  const int along = static_cast<int>(places[axis]);
  const Value stored = builder_.transpose(block, order);
  const Value past = addState("history", Tensor::filled(replaced(stored.shape(), along, back), initial));
  const op::Slide slide{along, starts, rows, {{block.shape()[axis], rows, identityPermutation(block.rank())}}};
  const Node& node = count ? builder_.add(slide, {past, builder_.mask(stored, along, count), count})
                           : builder_.add(slide, {past, stored});
  builder_.updateState(past, node.result(0));
  return builder_.transpose(node.result(1), places);
}

}  // namespace ingot::stream
