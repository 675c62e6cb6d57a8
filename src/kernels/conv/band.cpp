#include "kernels/conv/band.h"

#include <algorithm>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/conv/pixels.h"
#include "kernels/estimate.h"
#include "kernels/loops/copy.h"
#include "kernels/loops/elementwise.h"
#include "kernels/scalar/cast.h"

namespace ingot {

bool Band::isNeeded(const ProductProblem& problem, const TileInput& input) {
  if (problem.isPrepared) return false;
  return input.isBanded || problem.isPadded() || !Band(problem, input).isPlainCopy() ||
         problem.patch().length % input.granule != 0;
}

Layout Band::layout(int64_t outputRows) const {
  const auto extent = [](const WindowAxis& axis, int64_t outputs) { return (outputs - 1) * axis.stride + axis.span(); };
  const auto& [vertical, horizontal] = problem_.window;
  int64_t columns = extent(horizontal, problem_.outputWidth);
  // Every row of a patch then starts on a word, if the first does.
  if (input_.isBanded && vertical.size > 1) columns += columns * problem_.channels % 2;
  return Layout::dense({input_.dtype, {extent(vertical, outputRows), columns, problem_.channels}});
}

double Band::cycles(int64_t outputRows, const Target& target) const {
  const TensorType type = layout(outputRows).type;
  const double ofRows = cyclesOf(Work{.simple = 8, .loads = 2, .branches = 2} * type.shape[0], target.core());
  if (isPlainCopy() || target.lanes(type.dtype) > 1) return ofRows + cyclesToMove(type, target);
  const Work four = widensWords(target)
                        ? Work{.simple = input_.evensFirst ? 3.5 : 5.5, .loads = 1, .stores = 2, .branches = 0.25}
                        : Work{.simple = 5, .loads = 4, .stores = 4, .branches = 1};
  return ofRows + cyclesOf(four, target.core()) * static_cast<double>(type.elements()) / 4;
}

bool Band::widensWords(const Target& target) const {
  const bool becomesUnsigned =
      (problem_.input == DType::U8 && input_.offset == 0) || (problem_.input == DType::I8 && input_.offset == 128);
  return becomesUnsigned && input_.dtype == DType::I16 && target.lanes(DType::I16) == 1 && !target.bigEndian &&
         (input_.evensFirst || target.allowsUnalignedAccess());
}

void Band::copyPixels(Val to, const Operand& image, Val row, int64_t pixels, int64_t pixelStride, Goal goal) const {
  const int64_t channels = problem_.channels;
  if (pixels * channels == 0) return;
  const Target& target = to.builder->target();
  const Val from = image.at({row});
  const int64_t channelStride = channels > 1 ? image.layout.strides[2] : 1;
  if (widensWords(target) && channelStride == 1) {
    const bool adjoin = pixelStride == channels;
    return repeat(*to.builder, adjoin ? 1 : pixels, [&](Val pixel) {
      widenWords(to + pixel * channels, from + pixel * pixelStride, adjoin ? pixels * channels : channels,
                 image.alignmentOfLines(), goal);
    });
  }
  LoopAxes axes{{pixels, {channels, pixelStride}}, {channels, {1, channelStride}}};
  if (isPlainCopy()) return emitCopy(to, from, std::move(axes), goal);
  emitElementwise({to, from}, std::move(axes), effortOf(input_.dtype, 2, {target, goal}), [&](const Vals& x) {
    const Val converted = emitCast(x[0], input_.dtype);
    return input_.offset == 0 ? converted : converted + input_.offset;
  });
}

void Band::widenWords(Val to, Val from, int64_t count, int alignment, Goal goal) const {
  const auto widen = [&](int64_t quads, const Vals& at) {
    Vals words;
    for (int64_t i = 0; i < quads; ++i) words.push_back(load(reinterpret(at[1], DType::U32) + i, 1, alignment));
    // Left to itself, LLVM would widen all the words before it stores any, and run out of registers.
    Val place = at[0];
    for (int64_t i = 0; i < quads; ++i) {
      const Val bytes = pinned(words[i]) ^ (input_.offset == 0 ? 0 : 0x80808080);
      // It would also take the word apart into single bytes before it pairs them anew.
      const auto kept = [&](Val x) { return input_.evensFirst ? x : x.builder->opaque(x); };
      const Val evens = kept((bytes & 0x00ff00ff) << input_.shift);
      const Val odds = kept(((bytes >> 8) & 0x00ff00ff) << input_.shift);
      const auto put = [&](int half, Val word) {
        store(reinterpret(place, DType::U32) + (2 * i + half), word, input_.evensFirst ? 4 : 2);
        place = pinned(place);
      };
      put(0, input_.evensFirst ? evens : (evens & 0xffff) | (odds << 16));
      put(1, input_.evensFirst ? odds : (evens >> 16) | (odds & 0xffff0000));
    }
    return Vals{pinned(place + 4 * quads), pinned(at[1] + 4 * quads)};
  };
  const int64_t quads = count / 4;
  int64_t step = goal == Goal::Size ? 1 : 4;
  while (quads % step != 0 && quads < 64) --step;
  Vals at = repeat(*to.builder, quads / step, {to, from}, [&](Val, const Vals& here) { return widen(step, here); });
  if (quads % step != 0) at = widen(quads % step, at);
  for (int64_t i = 0; i < count % 4; ++i)
    store(at[0] + i, (emitCast(load(at[1] + i), DType::I16) + input_.offset) << input_.shift);
}

void Band::fillPixels(Val to, int64_t pixels, Val zero, Goal goal) const {
  if (pixels * problem_.channels == 0) return;
  const Val stored = (zero + input_.offset) << input_.shift;
  const std::optional<int64_t> known = to.builder->knownInteger(stored);
  emitFill(to, known ? constant(*to.builder, Scalar::ofInteger(input_.dtype, *known)) : emitCast(stored, input_.dtype),
           {{pixels * problem_.channels, {1}}}, goal);
}

Operand Band::stage(const Operand& image, Val firstOutputRow, int64_t outputRows, Val scratch, Val zero, Goal goal,
                    bool mayPassEnd) const {
  const Operand band{layout(outputRows), reinterpret(scratch, input_.dtype), /*alignment=*/4};
  const int64_t rows = band.layout.type.shape[0];
  const int64_t columns = band.layout.type.shape[1];
  const auto& [vertical, horizontal] = problem_.window;
  const Val top = firstOutputRow * vertical.stride - vertical.before;

  if (!mayPassEnd && !problem_.isPadded() && columns <= problem_.width && isEvenlySpaced(image.layout, columns)) {
    copyPixels(band.base, image, top, rows * columns, image.layout.strides[columns == 1 ? 0 : 1], goal);
    return band;
  }
  const int64_t left = std::min(horizontal.before, columns);
  const int64_t inside = std::min(problem_.width, columns - left);
  repeat(*scratch.builder, rows, [&](Val row) {
    const Val to = band.at({row});
    const Val source = top + row;
    const auto copyRow = [&] {
      fillPixels(to, left, zero, goal);
      copyPixels(to + left * problem_.channels, image, source, inside, image.layout.strides[1], goal);
      fillPixels(to + (left + inside) * problem_.channels, columns - left - inside, zero, goal);
    };
    if (!mayPassEnd && vertical.before == 0 && vertical.after == 0) return copyRow();
    when((source >= 0) & (source < problem_.height), copyRow, [&] { fillPixels(to, columns, zero, goal); });
  });
  return band;
}

}  // namespace ingot
