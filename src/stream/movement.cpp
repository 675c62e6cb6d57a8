// The part of `Signals` for nodes that only move a signal's rows.
#include <algorithm>
#include <numeric>

#include "graph/interpreter.h"
#include "graph/reference/reference.h"
#include "import/axes.h"
#include "stream/signals.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::stream {
namespace {

/// The value of which one only rearranges the elements, as far back as `earliest`; and where in that each of them lies,
/// or -1 for padding.
std::pair<Value, Tensor> originOf(Value value, Value earliest) {
  const Node& node = *value.node;
  const bool moves = node.as<op::Slice>() || node.as<op::Broadcast>() || node.as<op::Transpose>() ||
                     node.as<op::Reshape>() || node.as<op::Pad>() ||
                     (node.as<op::Gather>() && node.operands[1].constant());
  if (value == earliest || !moves)
    return {value,
            Tensor::generate({DType::I32, value.shape()}, [](int64_t i) { return Scalar::ofInteger(DType::I32, i); })};
  const auto [origin, places] = originOf(node.operands[0], earliest);
  Op op = node.op;
  if (auto* pad = std::get_if<op::Pad>(&op)) pad->value = Scalar::ofInteger(DType::I32, -1);
  std::vector<Tensor> contents{places};
  if (node.as<op::Gather>()) contents.push_back(*node.operands[1].constant());
  GraphBuilder scratch;
  GraphBuilder::Values operands;
  for (const Tensor& tensor : contents) operands.push_back(scratch.constant(tensor));
  return {origin, evaluate(scratch.add(std::move(op), operands), contents)[0]};
}

/// Which of the rows of `x` a value consists of, if it is made of them as a padding's border is. In an optimised graph
/// it may read them where `x` does.
std::optional<Dims> rowsTakenFrom(Value value, Value x, int axis) {
  const auto [origin, places] = originOf(value, x);
  if (value == x || origin.constant()) return std::nullopt;
  const auto [originOfX, placesOfX] = originOf(x, origin);
  if (origin != originOfX || std::ranges::count(places.integers(), -1) > 0) return std::nullopt;
  const auto rowOf = [&](const Tensor& all, int64_t row) {
    const Dims zeros(x.rank(), 0);
    return reference::slice(all, {replaced(zeros, axis, row), Dims(x.rank(), 1), replaced(x.shape(), axis, 1)});
  };
  const int64_t stride = denseStrides(x.shape())[axis];
  Dims rows;
  for (int64_t i = 0; i < value.shape()[axis]; ++i) {
    const Tensor wanted = rowOf(places, i);
    int64_t row = 0;
    while (row < x.shape()[axis] && placesOfX.at(row * stride) != wanted.at(0)) ++row;
    if (row == x.shape()[axis] || rowOf(placesOfX, row) != wanted) return std::nullopt;
    rows.push_back(row);
  }
  return rows;
}

/// Indices that repeat, `stride` rows further on, after each `period` of their rows. At the ends they may be clamped.
struct Hopping {
  int64_t period = 0;
  int64_t stride = 0;
  /// Those of the first period, as they would be without clamping.
  Dims first;

  int64_t at(int64_t position) const {
    return first[position % std::ssize(first)] + position / std::ssize(first) * stride;
  }
};

std::optional<Hopping> hoppingOf(const Dims& indices, int64_t rows, int64_t extent) {
  constexpr int64_t longestPeriod = 1 << 13;
  if (indices.empty()) return std::nullopt;
  const int64_t width = std::ssize(indices) / rows;
  for (int64_t period = 1; period <= std::min(rows / 2, longestPeriod); ++period) {
    const int64_t hops = (rows - period - 1) / 2 / period;
    const auto middle = indices.begin() + hops * period * width;
    Hopping hopping{period, middle[period * width] - middle[0], {middle, middle + period * width}};
    for (int64_t& index : hopping.first) index -= hops * hopping.stride;
    int64_t agreed = 0;
    while (agreed < std::ssize(indices) && indices[agreed] == std::clamp<int64_t>(hopping.at(agreed), 0, extent - 1))
      ++agreed;
    if (hopping.stride > 0 && agreed == std::ssize(indices)) return hopping;
  }
  return std::nullopt;
}

/// The lead whose rows are copies of these rows of the signal behind it.
Lead leadOf(const Dims& rows) {
  Lead lead{.rows = std::ssize(rows)};
  for (const int64_t row : rows) lead.shifts.push_back(lead.rows + row - std::ssize(lead.shifts));
  return lead;
}

}  // namespace

Signal Signals::reshape(const Node& node, Signal x) {
  const Shape& from = node.operands[0].shape();
  const Shape& to = node.results[0].shape;
  if (elementCount(to) == 0) throw Obstacle("its result has no elements, and so does not show where time goes");
  const int64_t outer = elementCount(part(from, 0, x.axis)) * x.groups;
  int axis = 0;
  int64_t before = 1;
  while (before * to[axis] <= outer) before *= to[axis++];
  const int64_t groups = outer / before;
  if (outer % before != 0 || to[axis] % groups != 0 ||
      replaced(model_.longer(node).results[0].shape, axis, to[axis]) != to)
    throw Obstacle("it spreads time over several axes");

  // Each `down` rows become `up`.
  const int64_t rowElements = elementCount(partFrom(from, x.axis + 1));
  const int64_t newRowElements = elementCount(partFrom(to, axis + 1));
  const int64_t up = rowElements / std::gcd(rowElements, newRowElements);
  const int64_t down = newRowElements / std::gcd(rowElements, newRowElements);
  if (const int64_t grain = history_.grainOf(x.rows()); grain % down != 0)
    throw Obstacle(fmt::format("it takes {} samples at a time", down), down / std::gcd(grain, down));
  const bool keepsLead = up == down || (x.lead.shifts.empty() && x.lead.rows % down == 0);
  if (!keepsLead || x.delay % down != 0) x = history_.delayed(x, roundUp(History::leastDelay(x), down));
  x.lead.rows = x.lead.rows / down * up;
  return {.block = builder_.reshape(x.block, replaced(to, axis, groups * x.rows() / down * up)),
          .axis = axis,
          .groups = groups,
          .extent = to[axis] / groups,
          .delay = x.delay / down * up,
          .settled = ceilDiv(x.settled * up, down),
          .ending = floorDiv(x.ending * up, down),
          .lead = x.lead};
}

Signal Signals::slice(const Node& node, Signal x) {
  op::Slice slice = *node.as<op::Slice>();
  const int axis = x.axis;
  const int64_t extent = slice.shape[axis];
  const int64_t step = slice.steps[axis];
  if (step < 0) throw Obstacle("it reverses time");
  const Node& longer = model_.longer(node);
  const int64_t growth = longer.operands[0].shape()[axis] - x.extent;
  if (longer.as<op::Slice>()->starts != slice.starts ||
      std::abs((longer.results[0].shape[axis] - extent) * step - growth) >= step) {
    throw Obstacle("it depends on the length of the signal");
  }
  x = startingAt(x, slice.starts[axis]);
  Value rows = x.block;
  slice.shape[axis] = x.rows() / step;
  if (step > 1) {
    const Spanned span =
        history_.span(x, {.stride = step}, Scalar::ofInteger(rows.dtype(), 0), extent, History::Reader::Rows);
    rows = span.rows;
    x = span.result;
  }
  x.block = builder_.slice(rows, replaced(slice.starts, axis, 0), slice.steps, slice.shape);
  x.extent = extent;
  x.ending = std::min(x.ending, extent);
  return x;
}

Signal Signals::pad(const Node& node, Signal x) {
  const auto& pad = *node.as<op::Pad>();
  if (model_.longer(node).as<op::Pad>()->before != pad.before) throw Obstacle("it depends on the length of the signal");
  if (x.lead.fill != pad.value) x = history_.plain(x);
  x.block = builder_.pad(x.block, replaced(pad.before, x.axis, 0), replaced(pad.after, x.axis, 0), pad.value);
  return history_.padded(x, {pad.before[x.axis], pad.value}, pad.after[x.axis]);
}

Signal Signals::concat(const Node& node, int axis) {
  const auto extentOf = [&](Value value) { return signalOf(value) ? value.shape()[axis] : 0; };
  const auto main = std::ranges::max_element(node.operands, {}, extentOf);
  Signal x = *signalOf(*main);
  const auto fail = [] { return Obstacle("along time, it joins a signal with more than padding"); };
  if (x.axis != axis || x.groups > 1) throw fail();
  const auto borderOf = [&](Value value, bool comesFirst) -> Lead {
    const int64_t rows = value.shape()[axis];
    if (model_.grows(value)) throw fail();
    if (const std::optional<Dims> taken = rowsTakenFrom(value, *main, axis)) {
      if (comesFirst && std::ranges::max(*taken) > rows) throw Obstacle("it begins a signal with samples from its end");
      return leadOf(*taken);
    }
    const std::optional<Tensor> contents = signalOf(value) ? std::nullopt : builder_.evaluate(copyOf(value));
    if (!contents || (comesFirst && !contents->uniformValue())) throw fail();
    return {rows, contents->uniformValue()};
  };
  const auto isEmpty = [](Value value) { return value.type().elements() == 0; };
  for (auto part = main; part != node.operands.begin();) {
    if (isEmpty(*--part)) continue;
    Lead lead = borderOf(*part, /*comesFirst=*/true);
    // The shifts count from a signal that has no other border yet.
    for (int64_t& shift : lead.shifts) shift += x.extent - main->shape()[axis];
    x = history_.padded(x, std::move(lead), 0);
  }
  for (auto part = main + 1; part != node.operands.end(); ++part) {
    if (!isEmpty(*part)) x = history_.padded(x, {}, borderOf(*part, /*comesFirst=*/false).rows);
  }
  return x;
}

Signal Signals::gather(const Node& node, Signal x) {
  const Value whole = node.operands[1];
  const std::optional<Tensor> indices = signalOf(whole) ? std::nullopt : builder_.evaluate(copyOf(whole));
  if (!indices || node.as<op::Gather>()->batchAxes > 0)
    throw Obstacle("it picks samples by computed indices, as a recurrence that runs backwards does");
  const Shape& shape = whole.shape();
  const auto along = static_cast<int>(std::ranges::find_if(shape, [](int64_t n) { return n > 1; }) - shape.begin());
  const std::optional<Hopping> hopping =
      along == whole.rank() ? std::nullopt : hoppingOf(indices->integers(), shape[along], x.extent);
  if (!hopping) throw Obstacle("the samples that it picks follow no regular hop");

  const auto [lowest, highest] = std::ranges::minmax(hopping->first);
  const int64_t period = hopping->period;
  x = lowest < 0 ? history_.padded(x, leadOf(Dims(-lowest, 0)), 0) : startingAt(x, lowest);
  const Spanned span =
      history_.span(x, {.size = highest - lowest + 1, .stride = hopping->stride}, Scalar::ofInteger(x.block.dtype(), 0),
                    ceilDiv(shape[along], period), History::Reader::Rows);
  const TensorType type{DType::I32, replaced(shape, along, x.rows() / hopping->stride * period)};
  const Tensor inSpan =
      Tensor::generate(type, [&, lowest](int64_t i) { return Scalar::ofInteger(DType::I32, hopping->at(i) - lowest); });
  return {.block = builder_.gather(span.rows, builder_.constant(inSpan), x.axis),
          .axis = x.axis + along,
          .extent = shape[along],
          .delay = span.result.delay * period,
          .settled = span.result.settled * period,
          .ending = std::min(span.result.ending * period, shape[along])};
}

}  // namespace ingot::stream
