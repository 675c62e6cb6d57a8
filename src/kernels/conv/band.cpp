#include "kernels/conv/band.h"

#include <algorithm>

#include "kernels/conv/pixels.h"
#include "kernels/loops/copy.h"
#include "kernels/loops/elementwise.h"
#include "kernels/scalar/cast.h"

namespace ingot {

Layout Band::layout(int64_t outputRows) const {
  const auto extent = [](const WindowAxis& axis, int64_t outputs) { return (outputs - 1) * axis.stride + axis.span(); };
  const auto& [vertical, horizontal] = problem_.window;
  return Layout::dense(
      {dtype_, {extent(vertical, outputRows), extent(horizontal, problem_.outputWidth), problem_.channels}});
}

void Band::copyPixels(Val to, Val from, int64_t pixels, int64_t pixelStride, Goal goal) const {
  if (pixels * problem_.channels == 0) return;
  LoopAxes axes{{pixels, {problem_.channels, pixelStride}}, {problem_.channels, {1, 1}}};
  if (dtype_ == problem_.input && offset_ == 0) return emitCopy(to, from, std::move(axes), goal);
  emitElementwise({to, from}, std::move(axes), effortOf(dtype_, 2, {to.builder->target(), goal}), [&](const Vals& x) {
    const Val converted = emitCast(x[0], dtype_);
    return offset_ == 0 ? converted : converted + offset_;
  });
}

void Band::fillPixels(Val to, int64_t pixels, Goal goal) const {
  if (pixels * problem_.channels == 0) return;
  const Val zero = constant(*to.builder, Scalar::ofInteger(dtype_, problem_.inputZero + offset_));
  emitFill(to, zero, {{pixels * problem_.channels, {1}}}, goal);
}

Operand Band::stage(const Operand& image, Val firstOutputRow, int64_t outputRows, Val scratch, Goal goal) const {
  const Operand band{layout(outputRows), reinterpret(scratch, dtype_)};
  const int64_t rows = band.layout.type.shape[0];
  const int64_t columns = band.layout.type.shape[1];
  const auto& [vertical, horizontal] = problem_.window;
  const Val top = firstOutputRow * vertical.stride - vertical.before;

  if (!problem_.isPadded() && isEvenlySpaced(image.layout, columns)) {
    copyPixels(band.base, image.at({top}), rows * columns, image.layout.strides[columns == 1 ? 0 : 1], goal);
    return band;
  }
  const int64_t left = std::min(horizontal.before, columns);
  const int64_t inside = std::min(problem_.width, columns - left);
  repeat(*scratch.builder, rows, [&](Val row) {
    const Val to = band.at({row});
    const Val source = top + row;
    const auto copyRow = [&] {
      fillPixels(to, left, goal);
      copyPixels(to + left * problem_.channels, image.at({source}), inside, image.layout.strides[1], goal);
      fillPixels(to + (left + inside) * problem_.channels, columns - left - inside, goal);
    };
    if (vertical.before == 0 && vertical.after == 0) return copyRow();
    when((source >= 0) & (source < problem_.height), copyRow, [&] { fillPixels(to, columns, goal); });
  });
  return band;
}

}  // namespace ingot
