// Operators that cut, join or extend an axis.
#include <algorithm>

#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/moving_slice.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx::varying {
namespace {

/// `count` rows from `start` on, all of which exist.
Value rowsFrom(const LengthBuilder& lengths, Value x, int axis, Quantity start, Quantity count, int64_t step) {
  if (start.is(0) && step == 1 && count == lengths.extentOf(x, axis)) return x;
  if (!count.is(0) && (!start.isFixed() || (step < 0 && !count.isFixed()))) {
    return lengths.take(x, axis, count, {start}, [&](auto at) { return at[1] + at[0] * step; });
  }
  x = lengths.builder().sliceAxis(lengths.stored(x, axis), axis, start.most(), count.most(), step);
  x = padAxis(lengths.builder(), x, axis, 0, capacityOf(count) - count.most(), Scalar());
  return lengths.masked(lengths.withExtent(x, axis, count), axis);
}

Value sliceBetween(const LengthBuilder& lengths, Value x, int axis, Quantity start, Quantity end, int64_t step) {
  const Quantity extent = lengths.extentOf(x, axis);
  const int64_t backwards = step < 0 ? 1 : 0;
  const auto within = [&](Quantity bound, int64_t lowest) {
    return compute(
        [&](const Expr& i, const Expr& n) { return min(max(select(i < 0, i + n, i), lowest), n - backwards); }, bound,
        extent);
  };
  const Quantity first = within(start, 0);
  const auto countUpTo = [&](const Expr& from, const Expr& to) {
    return (max(backwards ? from - to : to - from, 0) + (std::abs(step) - 1)) / std::abs(step);
  };
  const Quantity count = compute(countUpTo, first, within(end, -backwards));
  // A fixed start is cut short only where no row follows.
  const bool staysPut = start.isFixed() && start.least() >= 0 && !backwards && !count.is(0);
  return rowsFrom(lengths, x, axis, staysPut ? start : first, count, step);
}

/// A bound as `traceBound` gives it, or else as lengths decide it.
struct SliceBound {
  Bound traced;
  std::optional<Quantity> quantity;
};

std::vector<SliceBound> boundsFrom(const Call& call, std::string_view attribute, int index) {
  const LengthBuilder lengths(call.builder());
  std::vector<SliceBound> bounds;
  const auto addFixed = [&](int64_t value) {
    bounds.push_back({{}, lengths.fixed(std::clamp(value, -farthestExtent, farthestExtent))});
  };
  for (const int64_t value : call.integers(attribute)) addFixed(value);
  if (!call.hasInput(index)) return bounds;
  const Value list = call.input(index);
  if (lengths.varies(list) || list.type().elements() > call.input(0).rank()) invalid("its input {} is too long", index);
  const std::optional<Extents> contents = lengths.contentsOf(list);
  for (int64_t i = 0; i < list.type().elements(); ++i) {
    if (contents) {
      bounds.push_back({{}, asExtent((*contents)[i])});
    } else if (const std::optional<Bound> traced = traceBound(call.builder(), list, i); traced && !traced->base) {
      addFixed(traced->offset);
    } else {
      bounds.push_back({traced ? *traced : elementBound(call.builder(), list, i)});
    }
  }
  return bounds;
}

Quantity quantityOf(const LengthBuilder& lengths, const SliceBound& bound, int64_t extent) {
  if (bound.quantity) return *bound.quantity;
  const auto near = [&](const Expr& base) {
    const Expr moved = clamp(cast(DType::I64, base), -farthestExtent, farthestExtent) + bound.traced.offset;
    return cast(DType::I32, clamp(moved, -extent - 1, extent));
  };
  return lengths.lengthOf(lengths.builder().map(near, bound.traced.base), {-extent - 1, extent});
}

Results sliceRule(const VaryingCall& call) { return slice(call); }

Results split(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  const int axis = call.axis(call.input(0).rank(), 0);
  if (!lengths.varies(call.input(0), axis) && !(call.hasInput(1) && lengths.followsLengths(call.input(1))))
    return call.plain();
  const Quantity extent = lengths.extentOf(call.input(0), axis);
  Extents sizes = call.hasInput(1) ? call.extentsFrom(1) : Extents();
  for (const int64_t size : call.integers("split")) sizes.push_back(lengths.fixed(size));
  Quantity total = sizes.empty() ? extent : lengths.fixed(0);
  for (const Quantity size : sizes) total = compute(std::plus(), total, size);
  const auto checked = [&](Value x) {
    return total != extent && lengths.varies(x) ? lengths.failUnless(lengths.areEqual(total, extent), x) : x;
  };
  if (sizes.empty()) {
    const int64_t parts = call.outputCount();
    sizes.assign(parts, compute([&](const Expr& n) { return (n + (parts - 1)) / parts; }, extent));
  } else if (std::ranges::all_of(sizes, &Quantity::isFixed)) {
    unsupported("it splits an axis whose length varies into parts of fixed sizes");
  }
  Operands parts;
  Quantity start = lengths.fixed(0);
  for (const Quantity size : sizes) {
    const Quantity end = compute(std::plus(), start, size);
    parts.push_back(call.moved([&](Value x) {
      const Value part = sliceBetween(lengths, checked(x), axis, start, end, 1);
      return lengths.varies(x) ? part : checked(part);
    }));
    start = end;
  }
  return parts;
}

Results splitToSequence(const VaryingCall& call) {
  const int axis = call.axis(call.input(0).rank(), 0);
  if (call.lengths.varies(call.input(0), axis)) unsupported("the length of its sequence would vary");
  return call.plain();
}

Results concat(const VaryingCall& call) {
  Operands inputs = call.operands();
  Values parts = call.inputs();
  const int rank = std::ranges::max(parts, {}, &Value::rank).rank();
  for (int axis = 0; axis < rank; ++axis) {
    LengthBuilder::Axes axes;
    for (Value& part : parts) {
      if (part.rank() == rank && axis != call.axis(rank)) axes.emplace_back(&part, axis);
    }
    const auto isFixed = [&](const auto& part) { return !call.lengths.varies(*part.first, axis); };
    if (call.lengths.agree(axes) && std::ranges::any_of(axes, isFixed))
      unsupported("along axis {}, a length that varies meets a fixed extent", axis);
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] != inputs[i].value) inputs[i] = parts[i];
  }
  return call.plain(inputs);
}

Value padWithBorder(const LengthBuilder& lengths, Value x, int axis, Quantity before, Quantity after,
                    std::string_view mode) {
  const Quantity extent = lengths.extentOf(x, axis);
  const Quantity count =
      compute([](const Expr& n, const Expr& b, const Expr& a) { return max(n + b + a, 0); }, extent, before, after);
  // What is cropped takes no part in the border.
  const auto atLeastZero = [](Quantity amount) { return compute([](const Expr& n) { return max(n, 0); }, amount); };
  const Quantity skipped = compute(std::minus(), atLeastZero(before), before);
  const Quantity kept =
      compute([](const Expr& n, const Expr& s, const Expr& a) { return n - s + min(a, 0); }, extent, skipped, after);
  return lengths.take(x, axis, count, {atLeastZero(before), kept, skipped}, [&](auto at) {
    const Expr i = at[0] - at[1];
    const Expr& n = at[2];
    if (mode == "edge") return min(max(i, 0), n - 1) + at[3];
    const Expr period = mode == "wrap" ? n : n * 2 - 2;
    const Expr phase = (i % period + period) % period;
    return select(phase < n, phase, period - phase) + at[3];
  });
}

Results pad(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  GraphBuilder& builder = call.builder();
  Extents pads = call.hasInput(1) ? call.extentsFrom(1) : Extents();
  for (const int64_t amount : call.integers("pads")) pads.push_back(lengths.fixed(amount));
  const Dims axes = paddedAxes(call);
  if (pads.size() != 2 * axes.size()) invalid("its {} pads do not suit {} axes", pads.size(), axes.size());
  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const bool isGiven = call.hasInput(2) && call.input(2).type().elements() > 0;
  const Value fill =
      isGiven ? call.input(2) : builder.constant(Scalar::ofReal(call.input(0).dtype(), call.real("value", 0)));
  const bool onlyAdds =
      std::ranges::all_of(pads, [](Quantity amount) { return amount.isFixed() && amount.least() >= 0; });
  if (mode == "constant" && onlyAdds && builder.evaluate(fill)) return call.plain();

  const auto padAll = [&](Value x) {
    for (size_t i = 0; i < axes.size(); ++i) {
      const auto [axis, before, after] = std::tuple(static_cast<int>(axes[i]), pads[i], pads[axes.size() + i]);
      if (before.is(0) && after.is(0)) continue;
      x = mode == "constant" ? padAlong(lengths, x, axis, before, after, fill)
                             : padWithBorder(lengths, x, axis, before, after, mode);
    }
    return x;
  };
  return mode == "constant" ? padAll(call.input(0)) : call.moved(padAll);
}

constexpr LengthRule sliceRuleTable[] = {
    {"Concat", concat}, {"Pad", pad}, {"Slice", sliceRule}, {"Split", split}, {"SplitToSequence", splitToSequence},
};

}  // namespace

Value padAlong(const LengthBuilder& lengths, Value x, int axis, Quantity before, Quantity after, Value fill) {
  GraphBuilder& builder = lengths.builder();
  const Quantity end =
      compute([](const Expr& n, const Expr& b) { return max(n + b, 0); }, lengths.extentOf(x, axis), before);
  const Quantity count = compute([](const Expr& n, const Expr& b, const Expr& a) { return max(n + b + a, 0); },
                                 lengths.extentOf(x, axis), before, after);
  const std::optional<Scalar> known = knownUniform(builder, fill);
  if (known && before.isFixed() && before.least() >= 0) {
    const int64_t room = std::max<int64_t>(capacityOf(count) - before.least() - x.shape()[axis], 0);
    x = padAxis(builder, lengths.stored(x, axis), axis, before.least(), room, *known);
    return lengths.fitted(
        lengths.withExtent(lengths.masked(lengths.withExtent(x, axis, end), axis, known), axis, count));
  }
  const Value shifted = lengths.take(x, axis, count, {before}, [](auto at) { return at[0] - at[1]; });
  const auto choose = [](const Expr& value, const Expr& other, const Expr& i, const Expr& first, const Expr& last) {
    return select((i >= first) & (i < last), value, other);
  };
  return builder.map(choose, shifted, builder.reshape(fill, {}),
                     positions(builder, DType::I32, capacityOf(count), axis, x.rank()), lengths.valueOf(before),
                     lengths.valueOf(end));
}

Results slice(const Call& call) {
  const LengthBuilder lengths(call.builder());
  const std::vector<SliceBound> starts = boundsFrom(call, "starts", 1);
  const std::vector<SliceBound> ends = boundsFrom(call, "ends", 2);
  const auto [axes, steps] = slicedAxes(call, starts.size(), ends.size());
  return rearrange(call.builder(), call.operand(0), [&](Value x) {
    for (size_t i = 0; i < axes.size(); ++i) {
      const int axis = static_cast<int>(axes[i]);
      const int64_t extent = x.shape()[axis];
      if (extent == 0) continue;
      if (extent > farthestExtent) overLimit("with run-time lengths, an axis may have {} elements", farthestExtent);
      const Value base = starts[i].traced.base;
      if (base && base == ends[i].traced.base && !lengths.varies(x, axis) && !lengths.followsLengths(base)) {
        x = movingSlice(call.builder(), x, axis, starts[i].traced, ends[i].traced, steps[i]);
      } else {
        const Quantity start = quantityOf(lengths, starts[i], extent);
        x = sliceBetween(lengths, x, axis, start, quantityOf(lengths, ends[i], extent),
                         std::clamp(steps[i], -extent, extent));
      }
    }
    return x;
  });
}

std::span<const LengthRule> sliceRules() { return sliceRuleTable; }

}  // namespace ingot::onnx::varying
