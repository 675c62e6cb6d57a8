#include "kernels/attention/matrix.h"

#include <algorithm>
#include <bit>

#include "kernels/lanes.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

Val floatZeros(CodeBuilder& code, int64_t lanes) {
  return constant(code, Scalar::ofReal(DType::F32, 0), static_cast<int>(lanes));
}

}  // namespace

void copyMatrix(const Matrix& from, const Matrix& to, int lanes) {
  CodeBuilder& code = *from.start.builder;
  const bool transposes = from.rows.stride == 1 && from.columns.stride > 1;
  forEachBlock(code, from.rows.count, transposes ? std::min(lanes, 8) : 1, [&](Val row, int64_t height) {
    forEachBlock(code, from.columns.count, transposes ? std::min(lanes, 8) : lanes, [&](Val column, int64_t width) {
      const Matrix part = from.someRows(row, height).someColumns(column, width);
      const int count = part.columns.count;
      const Val tile =
          splat(transposes ? loadTile(part.start, part.rows, part.columns) : loadRow(part.start, part.columns),
                part.rows.count * count);
      for (int i = 0; i < height; ++i) store(to.row(row + i) + column, takeLanes(tile, i * count, count));
    });
  });
}

void clearMatrix(const Matrix& matrix, int lanes) {
  CodeBuilder& code = *matrix.start.builder;
  repeat(code, matrix.rows.count, [&](Val row) {
    forEachBlock(code, matrix.columns.count, 4 * lanes,
                 [&](Val column, int64_t count) { store(matrix.row(row) + column, floatZeros(code, count)); });
  });
}

Val exceeds(const Matrix& matrix, float limit, int lanes) {
  if (matrix.rows.stride == 1 && matrix.columns.stride != 1) return exceeds(matrix.transposed(), limit, lanes);
  CodeBuilder& code = *matrix.start.builder;
  const int width = 4 * lanes;
  const auto include = [&](Val largest, const Matrix& line) {
    return max(largest, asSigned(resized(loadRow(line.start, line.columns), width)) & INT32_MAX);
  };
  const Vals largest = repeat(code, matrix.rows.count, {asSigned(floatZeros(code, width))}, [&](Val row, Vals most) {
    const Matrix line = matrix.someRows(row, 1);
    most = repeat(code, line.columns.count / width, most,
                  [&](Val i, const Vals& x) { return Vals{include(x[0], line.someColumns(i * width, width))}; });
    const int rest = line.columns.count % width;
    if (rest == 0) return most;
    return Vals{include(most[0], line.someColumns(indexConstant(code, line.columns.count - rest), rest))};
  });
  return anyLane(largest[0] > std::bit_cast<int32_t>(limit));
}

void multiplyInRegisters(const Matrix& a, const Matrix& b, const Matrix& c, bool adds, int lanes) {
  CodeBuilder& code = *a.start.builder;
  const auto vectors = static_cast<int>(ceilDiv(c.columns.count, lanes));
  const auto widthOf = [&](int sum) { return std::min(lanes, c.columns.count - sum % vectors * lanes); };
  const auto placeOf = [&](int sum) { return c.start + (sum / vectors * c.rows.stride + sum % vectors * lanes); };
  const auto step = [&](Val k, Vals sums) {
    Vals factors;
    for (int i = 0; i < vectors; ++i) factors.push_back(load(b.row(k) + i * lanes, widthOf(i)));
    for (int row = 0; row < c.rows.count; ++row) {
      const Val x = load(a.start + k * a.columns.stride + row * a.rows.stride);
      for (int i = 0; i < vectors; ++i) sums[row * vectors + i] = multiplyAdd(factors[i], x, sums[row * vectors + i]);
    }
    return sums;
  };

  Vals sums;
  for (int i = 0; i < c.rows.count * vectors; ++i)
    sums.push_back(adds ? load(placeOf(i), widthOf(i)) : floatZeros(code, widthOf(i)));
  const int depth = a.columns.count;
  sums = repeat(code, depth / 2, sums, [&](Val i, const Vals& x) { return step(i * 2 + 1, step(i * 2, x)); });
  if (depth % 2 != 0) sums = step(indexConstant(code, depth - 1), sums);
  for (int i = 0; i < std::ssize(sums); ++i) store(placeOf(i), sums[i]);
}

}  // namespace ingot
