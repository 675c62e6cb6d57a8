#include "kernels/loops/access.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/lanes.h"

namespace ingot {
namespace {

/// Up to this stride, loading the gaps too and shuffling them away beats loading each element.
constexpr int64_t largestShuffledStride = 4;

bool shufflesWell(Val pointer) {
  const Target& target = pointer.builder->target();
  return !target.core().inOrder && target.lanes(pointer.dtype()) > 1;
}

bool formOneRow(Spacing rows, Spacing columns) { return rows.stride == columns.count * columns.stride; }

bool isColumnMajor(Spacing rows, Spacing columns) { return rows.stride == 1 && std::abs(columns.stride) > 1; }

}  // namespace

Val loadRow(Val pointer, Spacing row) {
  if (row.count == 1) return load(pointer);
  const int64_t distance = std::abs(row.stride);
  if (row.stride == 0 || row.stride == 1 || distance > largestShuffledStride || !shufflesWell(pointer)) {
    return loadStrided(pointer, row.count, row.stride);
  }
  // Loads of the row's own length, of which the last overlaps the one before so as to end with the row.
  const int64_t span = (row.count - 1) * distance + 1;
  const int64_t lowest = row.stride < 0 ? 1 - span : 0;
  const int64_t lastStart = span - row.count;
  Vals parts;
  for (int64_t start = 0; start < span; start += row.count) {
    parts.push_back(load(pointer + (lowest + std::min(start, lastStart)), row.count));
  }
  const int64_t lastPart = (std::ssize(parts) - 1) * row.count;
  return pickLanes(joinLanes(parts), row.count, [&](int lane) {
    const int64_t offset = lane * row.stride - lowest;
    return offset < lastPart ? offset : offset - lastStart + lastPart;
  });
}

void storeRow(Val pointer, Spacing row, Val x) {
  x = splat(x, row.count);
  if (row.stride != -1) return storeStrided(pointer, x, row.stride);
  store(pointer - (row.count - 1), takeLanes(x, row.count - 1, row.count, -1));
}

Val loadTile(Val pointer, Spacing rows, Spacing columns) {
  const int lanes = rows.count * columns.count;
  if (columns.count == 1) return loadRow(pointer, rows);
  if (rows.count == 1 || formOneRow(rows, columns)) return loadRow(pointer, {lanes, columns.stride});
  if (rows.stride == 0)
    return pickLanes(loadRow(pointer, columns), lanes, [&](int lane) { return lane % columns.count; });
  if (columns.stride == 0)
    return pickLanes(loadRow(pointer, rows), lanes, [&](int lane) { return lane / columns.count; });
  if (isColumnMajor(rows, columns)) return transposeLanes(loadTile(pointer, columns, rows), columns.count, rows.count);
  Vals parts;
  for (int row = 0; row < rows.count; ++row) parts.push_back(loadRow(pointer + row * rows.stride, columns));
  return joinLanes(parts);
}

void storeTile(Val pointer, Spacing rows, Spacing columns, Val x) {
  const int lanes = rows.count * columns.count;
  x = splat(x, lanes);
  if (columns.count == 1) return storeRow(pointer, rows, x);
  if (rows.count == 1 || formOneRow(rows, columns)) return storeRow(pointer, {lanes, columns.stride}, x);
  if (isColumnMajor(rows, columns))
    return storeTile(pointer, columns, rows, transposeLanes(x, rows.count, columns.count));
  for (int row = 0; row < rows.count; ++row) {
    storeRow(pointer + row * rows.stride, columns, takeLanes(x, row * columns.count, columns.count));
  }
}

}  // namespace ingot
