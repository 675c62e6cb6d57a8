#include "kernels/lanes.h"

#include <algorithm>
#include <bit>

namespace ingot {
namespace {

/// In each group of `group` lanes, alternates chunks of `a` and `b` from the group's lower or upper half.
Val interleave(Val a, Val b, int chunk, int group, bool upper) {
  std::vector<int> picks;
  for (int lane = 0; lane < a.lanes(); ++lane) {
    const int within = lane % group;
    const int source = lane - within + (upper ? group / 2 : 0) + within / (2 * chunk) * chunk + within % chunk;
    picks.push_back(source + within / chunk % 2 * a.lanes());
  }
  return a.builder->shuffle(a, b, picks);
}

/// Each round is one instruction a row: zips within 128 bits, which no processor finds dear, then moves of whole
/// halves.
Vals transposeSquare(Vals rows) {
  const int size = static_cast<int>(rows.size());
  const int group = std::min(size, 16 / sizeOf(rows.front().dtype()));
  const auto zip = [&](int distance, int chunk, int span) {
    for (int row = 0; row < size; ++row) {
      if ((row & distance) != 0) continue;
      const Val a = rows[row];
      const Val b = rows[row + distance];
      rows[row] = interleave(a, b, chunk, span, false);
      rows[row + distance] = interleave(a, b, chunk, span, true);
    }
  };
  for (int distance = group / 2; distance >= 1; distance /= 2) zip(distance, 1, group);
  for (int distance = group; distance < size; distance *= 2) zip(distance, distance, 2 * distance);
  return rows;
}

}  // namespace

Val pickLanes(Val x, int count, const std::function<int64_t(int)>& pick) {
  std::vector<int> picks(count);
  for (int lane = 0; lane < count; ++lane) picks[lane] = static_cast<int>(pick(lane));
  return x.builder->shuffle(x, x, picks);
}

Val resized(Val x, int lanes) {
  return x.lanes() == lanes ? x : pickLanes(x, lanes, [&](int lane) { return std::min(lane, x.lanes() - 1); });
}

Vals splatAll(Vals values) {
  const int lanes = std::ranges::max(values, {}, &Val::lanes).lanes();
  for (Val& value : values) value = splat(value, lanes);
  return values;
}

Val inPiecesOf(int lanes, const Vals& operands, const std::function<Val(const Vals&)>& operation) {
  const Vals whole = splatAll(operands);
  const int total = whole.front().lanes();
  Vals results;
  for (int first = 0; first < total; first += lanes) {
    Vals pieces;
    for (const Val x : whole) pieces.push_back(resized(takeLanes(x, first, std::min(lanes, total - first)), lanes));
    results.push_back(operation(pieces));
  }
  return resized(joinLanes(results), total);
}

Val anyLane(Val condition) { return condition.lanes() == 1 ? condition : intrinsic(Intrinsic::AnyLane, {condition}); }

Val foldLanes(Val x, const std::function<Val(Val, Val)>& combine) {
  if (x.lanes() == 1) return x;
  const int power = static_cast<int>(std::bit_floor(static_cast<unsigned>(x.lanes())));
  if (power == x.lanes()) {
    return foldLanes(combine(takeLanes(x, 0, power / 2), takeLanes(x, power / 2, power / 2)), combine);
  }
  return combine(foldLanes(takeLanes(x, 0, power), combine),
                 foldLanes(takeLanes(x, power, x.lanes() - power), combine));
}

Val transposeLanes(Val x, int rows, int columns) {
  if (rows == 1 || columns == 1) return x;
  const auto transposed = [&](int pitch) { return [=](int lane) { return lane % rows * pitch + lane / rows; }; };
  if (std::min(rows, columns) <= 4) return pickLanes(x, rows * columns, transposed(columns));

  const int size = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(rows, columns))));
  Vals square;
  for (int row = 0; row < size; ++row) {
    square.push_back(resized(takeLanes(x, std::min(row, rows - 1) * columns, columns), size));
  }
  square = transposeSquare(std::move(square));
  square.resize(columns);
  for (Val& column : square) column = resized(column, rows);
  return joinLanes(square);
}

}  // namespace ingot
