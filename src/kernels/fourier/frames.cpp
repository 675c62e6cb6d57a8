#include "kernels/fourier/frames.h"

#include <algorithm>

#include "kernels/loops/elementwise.h"

namespace ingot {
namespace {

/// Each real number is both parts, or the real part of a number with no other.
ComplexReader readerOfReals(Val reals, bool asBothParts) {
  return [=](Val first, int64_t distance, int64_t count, int lanes) {
    ComplexVals points;
    for (int64_t q = 0; q < count; ++q) {
      const Val x = load(reals + first + q * distance, lanes);
      points.push_back({x, asBothParts ? x : like(x, 0)});
    }
    return points;
  };
}

Val weighed(Val sample, Val weight) { return convert(sample, weight.dtype()) * weight; }

/// Sample by sample, from any layout and from the padding.
void gatherFrame(const op::Fourier& op, const FramePlace& place, Val start, Val copy) {
  CodeBuilder& code = *copy.builder;
  const Shape& shape = place.signals.layout.type.shape;
  const Val last = indexConstant(code, shape[1] - 1);
  const bool isPadded = op.before > 0 || op.after > 0;
  repeat(code, op.size, [&](Val i) {
    const Val position = start + i;
    Val sample = position;
    if (op.mirrors) sample = last - intrinsic(Intrinsic::Abs, {last - intrinsic(Intrinsic::Abs, {position})});
    const auto copyParts = [&](bool exists) {
      for (int64_t part = 0; part < shape[2]; ++part) {
        store(copy + i * shape[2] + part,
              exists ? load(place.signals.at({place.signal, sample, indexConstant(code, part)}))
                     : constant(code, Scalar::ofInteger(copy.dtype(), 0)));
      }
    };
    if (op.mirrors || !isPadded) return copyParts(true);
    when(asUnsigned(position) <= asUnsigned(last), [&] { copyParts(true); }, [&] { copyParts(false); });
  });
}

/// The address of the frame's samples, one after another: in the signal, or else in `buffer`.
Val adjoiningSamples(const op::Fourier& op, const FramePlace& place, Val buffer) {
  const Layout& layout = place.signals.layout;
  const Val start = place.frame * op.step - op.before;
  const auto inSignal = [&] { return Vals{place.signals.at({place.signal, start})}; };
  const auto inBuffer = [&] {
    const Val copy = reinterpret(buffer, layout.type.dtype);
    gatherFrame(op, place, start, copy);
    return Vals{copy};
  };
  const int64_t lastStart = layout.type.shape[1] - op.size;
  if (!layout.meets(LayoutNeed::DenseLastTwoAxes) || lastStart < 0) return inBuffer()[0];
  if (op.before == 0 && op.after == 0) return inSignal()[0];
  return buffer.builder->branch(asUnsigned(start) <= lastStart, inSignal, inBuffer)[0];
}

void weighAndPad(const op::Fourier& op, int64_t parts, Val samples, Val window, Val copy, const Effort& effort) {
  if (window) {
    emitElementwise({copy, samples, window}, {{op.size, {parts, parts, 1}}, {parts, {1, 1, 0}}}, effort,
                    [](const Vals& x) { return weighed(x[0], x[1]); });
  } else {
    emitElementwise({copy, samples}, {{op.size * parts, {1, 1}}}, effort, [](const Vals& x) { return x[0]; });
  }
  emitElementwise({copy + op.size * parts}, {{(op.length - op.size) * parts, {1}}}, effort,
                  [&](const Vals&) { return constant(*copy.builder, Scalar::ofInteger(copy.dtype(), 0)); });
}

}  // namespace

ComplexReader readFrame(const op::Fourier& op, const FramePlace& place, Val first, Val second, const Effort& copying) {
  const int64_t parts = place.signals.layout.type.shape[2];
  const auto readerOfSamples = [&](Val samples) {
    return parts == 2 || op.isReal() ? readerOf(ComplexSequence::inPairs(samples))
                                     : readerOfReals(samples, /*asBothParts=*/false);
  };
  if (op.size < op.length) {
    weighAndPad(op, parts, adjoiningSamples(op, place, first), place.window, second, copying);
    return readerOfSamples(second);
  }
  ComplexReader readSamples = readerOfSamples(adjoiningSamples(op, place, second));
  if (!place.window) return readSamples;
  const ComplexReader readWeights = op.isReal() ? readerOf(ComplexSequence::inPairs(place.window))
                                                : readerOfReals(place.window, /*asBothParts=*/true);
  return [=](Val from, int64_t distance, int64_t count, int lanes) {
    ComplexVals points = readSamples(from, distance, count, lanes);
    const ComplexVals weights = readWeights(from, distance, count, lanes);
    for (int64_t q = 0; q < count; ++q)
      points[q] = {weighed(points[q].re, weights[q].re), weighed(points[q].im, weights[q].im)};
    return points;
  };
}

Range samplesOfFrames(const op::Fourier& op, int64_t samples, Range frames) {
  Range range{frames.begin * op.step - op.before, (frames.end - 1) * op.step - op.before + op.size};
  if (op.mirrors) range = {std::min(range.begin, samples - 1 - op.after), std::max(range.end, op.before + 1)};
  return {std::clamp<int64_t>(range.begin, 0, samples), std::clamp<int64_t>(range.end, 0, samples)};
}

}  // namespace ingot
