// The operators of TFLite Micro's signal library that cut a signal into frames, transform them, and join them again.
#include <algorithm>

#include "graph/butterflies.h"
#include "import/axes.h"
#include "import/tflite/custom_options.h"
#include "import/tflite/fixed_point.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/signal_library.h"
#include "support/arithmetic.h"

namespace ingot::tflite {
namespace {

Expr saturatedToInt16(const Expr& x) { return cast(DType::I16, clamp(x, INT16_MIN, INT16_MAX)); }

/// The `count` samples that came before, and then those of `x`, along its last axis.
Value afterHistory(const Operation& op, Value x, int64_t count) {
  if (count == 0) return x;
  const int last = x.rank() - 1;
  const OperatorState history(op, "history", {x.dtype(), replaced(x.shape(), last, count)});
  const Value all = op.builder.concat({history.value(), x}, last);
  history.update(op.builder.sliceAxis(all, last, x.shape()[last], count));
  return all;
}

Results signalDelay(Operation& op) {
  const Value x = signalInput(op, 0, DType::I16);
  const int64_t delay = NumericOptions(op.customOptions()).integer("delay_length", 0, longestSignal);
  return op.builder.sliceAxis(afterHistory(op, x, delay), x.rank() - 1, 0, x.shape().back());
}

/// Gives the frames, and whether the signal has filled them all. Without a prefill, the first begins with the signal.
Results signalFramer(Operation& op) {
  GraphBuilder& builder = op.builder;
  const NumericOptions options(op.customOptions());
  const Value x = signalInput(op, 0, DType::I16);
  const bool prefill = options.integer("prefill", 0, 1) != 0;
  const int64_t size = options.integer("frame_size", 1, longestSignal);
  const int64_t step = options.integer("frame_step", 1, prefill ? size : longestSignal);
  if (x.shape().back() % step != 0) invalid("its {} samples are no multiple of its step, {}", x.shape().back(), step);
  const int64_t count = x.shape().back() / step;
  const int64_t early = prefill ? 0 : ceilDiv(size, step) - 1;

  const Value samples =
      builder.map([&](const Expr& frame, const Expr& i) { return frame * step + i; },
                  positions(builder, DType::I32, count, 0, 2), positions(builder, DType::I32, size, 1, 2));
  const Value frames = builder.gather(afterHistory(op, x, prefill ? size - step : early * step), samples, x.rank() - 1);
  if (early == 0) return Values{frames, builder.constant(Scalar::ofInteger(DType::Bool, 1))};
  const OperatorState steps(op, "steps", {DType::I32, {}});
  const Value filled = builder.map([&](const Expr& seen) { return seen >= early; }, steps.value());
  steps.update(builder.map([&](const Expr& seen) { return min(seen + std::min(count, early), early); }, steps.value()));
  return Values{frames, filled};
}

/// Gives the newest frames end to end, and whether their turn has come. The first frame is also its own left context.
Results signalStacker(Operation& op) {
  GraphBuilder& builder = op.builder;
  const NumericOptions options(op.customOptions());
  const Value x = vectorInput(op, 0, DType::I16);
  const int64_t channels = options.integer("num_channels", x.shape()[0], x.shape()[0]);
  const int64_t left = options.integer("stacker_left_context", 0, longestSignal);
  const int64_t depth = left + 1 + options.integer("stacker_right_context", 0, longestSignal);
  const int64_t step = options.integer("stacker_step", 1, depth);

  // The frames that the next one will join, plus 1; so 0 only at first.
  const OperatorState held(op, "held", {DType::I32, {}});
  const Value count = builder.map([&](const Expr& n) { return select(equal(n, 0), n + (left + 1), n); }, held.value());
  Value stack = builder.reshape(x, {1, channels});
  if (depth > 1) {
    const OperatorState history(op, "history", {DType::I16, {depth - 1, channels}});
    const auto orFirst = [](const Expr& n, const Expr& old, const Expr& now) { return select(equal(n, 0), now, old); };
    stack = builder.concat({builder.map(orFirst, held.value(), history.value(), stack), stack}, 0);
    history.update(builder.sliceAxis(stack, 0, 1, depth - 1));
  }
  held.update(builder.map([&](const Expr& n) { return select(n >= depth, n - step, n) + 1; }, count));
  return Values{builder.reshape(stack, {depth * channels}),
                builder.map([&](const Expr& n) { return n >= depth; }, count)};
}

/// Frame by frame, since int16 saturates after each.
Results signalOverlapAdd(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = signalInput(op, 0, op.input(0).dtype() == DType::I16 ? DType::I16 : DType::F32, 2);
  const int axis = x.rank() - 2;
  const int64_t size = x.shape().back();
  const int64_t step = NumericOptions(op.customOptions()).integer("frame_step", 1, size);
  const auto add = [](const Expr& a, const Expr& b) {
    return isFloat(a.dtype()) ? a + b : saturatedToInt16(cast(DType::I32, a) + cast(DType::I32, b));
  };
  const OperatorState sums(op, "sums", {x.dtype(), withoutAxis(x.shape(), axis)});
  const Values results =
      builder.loop(x.shape()[axis], false, {sums.value()}, [&](GraphBuilder& body, Value frame, const Values& before) {
        const Value all = body.map(add, before[0], body.gather(x, frame, axis));
        return Values{padAxis(body, all, axis, -step, step, Scalar()), body.sliceAxis(all, axis, 0, step)};
      });
  sums.update(results[0]);
  return mergeAxes(builder, moveAxis(builder, results[1], 0, axis), axis, axis + 2);
}

Results signalWindow(Operation& op) {
  const Value x = signalInput(op, 0, DType::I16);
  const Value weights = vectorInput(op, 1, DType::I16);
  const int64_t size = weights.shape()[0];
  const int64_t shift = NumericOptions(op.customOptions()).integer("shift", 0, 31);
  if (x.type().elements() % size != 0) invalid("{} has no whole number of frames of {}", toString(x.type()), size);
  const auto weigh = [&](const Expr& sample, const Expr& weight) {
    return saturatedToInt16((cast(DType::I32, sample) * cast(DType::I32, weight)) >> shift);
  };
  return op.builder.reshape(op.builder.map(weigh, op.builder.reshape(x, {x.type().elements() / size, size}), weights),
                            x.shape());
}

/// The greatest magnitude, as TFLite Micro finds it: in int16, so that -32768 wraps and makes it start again.
Value peakOfSignal(GraphBuilder& builder, Value x) {
  const Value lowest = builder.reduce(x, Combiner::Min, {0});
  const auto inOrder = [&](GraphBuilder& branch) {
    const auto next = [](const Expr& peak, const Expr& sample) {
      return select(sample > peak, sample, select(-cast(DType::I32, sample) > cast(DType::I32, peak), -sample, peak));
    };
    const Value zero = filled(branch, {1}, Scalar::ofInteger(DType::I16, 0));
    return branch.loop(x.shape()[0], false, {zero}, [&](GraphBuilder& body, Value i, const Values& peak) {
      return Values{body.map(next, peak[0], body.gather(x, i, 0))};
    });
  };
  const auto atOnce = [&](GraphBuilder& branch) {
    return Values{branch.map([](const Expr& low, const Expr& high) { return max(-low, high); }, lowest,
                             branch.reduce(x, Combiner::Max, {0}))};
  };
  return builder.branch(builder.map([](const Expr& low) { return equal(low, INT16_MIN); }, lowest), inOrder, atOnce)[0];
}

/// Shifts the samples left as far as they can go, and gives the number of places too.
Results signalAutoScale(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = vectorInput(op, 0, DType::I16);
  const auto headroom = [](const Expr& peak) {
    return select(peak > 0, countLeadingZeros(cast(DType::I32, peak)) - 17, 0);
  };
  const Value places = builder.reshape(builder.map(headroom, peakOfSignal(builder, x)), {});
  const auto shifted = [](const Expr& sample, const Expr& by) {
    return cast(DType::I16, cast(DType::I32, sample) << by);
  };
  return Values{builder.map(shifted, x, places), places};
}

/// Along the last axis, where the two parts of a bin lie side by side.
Value transformSignal(Operation& op, op::Fourier::Kind kind) {
  GraphBuilder& builder = op.builder;
  const DType dtype = op.input(0).dtype();
  const Value x = signalInput(op, 0, dtype == DType::I16 || dtype == DType::I32 ? dtype : DType::F32);
  const int64_t length = NumericOptions(op.customOptions()).integer("fft_length", 4, longestSignal);
  if (length % 2 != 0 || !fft::radicesOf(length / 2, DType::I16))
    unsupported("its length, {}, must be even and have no prime factor above 5", length);
  const bool inverse = kind == op::Fourier::Kind::InverseHalf;
  const int64_t given = x.shape().back();
  if (inverse ? given != length + 2 : given > length)
    invalid("{} does not suit a transform of length {}", toString(x.type()), length);

  const int64_t parts = inverse ? 2 : 1;
  const Value lines = builder.reshape(x, {x.type().elements() / given, given / parts, parts});
  const Value result = builder.add(op::Fourier{kind, length, given / parts}, {lines}).result();
  return builder.reshape(result, replaced(x.shape(), x.rank() - 1, inverse ? length : length + 2));
}

Results signalRfft(Operation& op) { return transformSignal(op, op::Fourier::Kind::Half); }

Results signalIrfft(Operation& op) {
  const Value x = transformSignal(op, op::Fourier::Kind::InverseHalf);
  return isFloat(x.dtype()) ? op.builder.map([&](const Expr& sum) { return sum / x.shape().back(); }, x) : x;
}

}  // namespace

OperatorFamily signalFrameOperators() {
  constexpr std::string_view lengths = "The length must be even, with no prime factor above 5.";
  constexpr std::string_view keepsState = "Not inside IF or WHILE.";
  return {"Signal library: frames",
          {{"CUSTOM:SignalDelay", signalDelay, keepsState},
           {"CUSTOM:SignalFftAutoScale", signalAutoScale},
           {"CUSTOM:SignalFramer", signalFramer, keepsState},
           {"CUSTOM:SignalIrfft", signalIrfft, lengths},
           {"CUSTOM:SignalOverlapAdd", signalOverlapAdd, keepsState},
           {"CUSTOM:SignalRfft", signalRfft, lengths},
           {"CUSTOM:SignalStacker", signalStacker, keepsState},
           {"CUSTOM:SignalWindow", signalWindow}}};
}

}  // namespace ingot::tflite
