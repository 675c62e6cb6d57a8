#include "memory/skyline_moves.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "memory/hash.h"

namespace ingot::memory {
namespace {

using Piece = Skyline::Piece;

constexpr int64_t unbounded = std::numeric_limits<int64_t>::max();
constexpr int64_t forced = -1;

bool areAlike(const Piece& a, const Piece& b) {
  return a.span == b.span && a.alignment == b.alignment && a.ceiling == b.ceiling;
}

bool areTwins(const Piece& a, const Piece& b) { return areAlike(a, b) && a.size == b.size; }

}  // namespace

MoveGenerator::MoveGenerator(const Skyline& skyline, uint64_t seed, Budget& budget)
    : skyline_(skyline),
      pieces_(skyline.pieces()),
      sections_(skyline.sections()),
      budget_(budget),
      lowestValleyFirst_(seed % 4 == 0),
      snugPiecesFirst_(seed / 4 % 2 == 0),
      ranks_(pieces_.size()),
      covers_(sections_.size() + 1) {
  rankPieces(seed / 8);
}

/// By length or by area, with a little or much noise.
void MoveGenerator::rankPieces(uint64_t seed) {
  const bool byArea = seed % 2 == 0;
  const double noise = seed / 2 % 2 == 0 ? 0.3 : 1.5;
  std::vector<std::pair<double, int>> order;
  for (int i = 0; i < std::ssize(pieces_); ++i) {
    const double merit = pieces_[i].span.length() * (byArea ? static_cast<double>(pieces_[i].size) : 1);
    order.emplace_back(-merit * (1 + noise * static_cast<double>(mix(seed, i) % 1024) / 1024), i);
  }
  std::ranges::sort(order);
  for (int rank = 0; rank < std::ssize(order); ++rank) ranks_[order[rank].second] = rank;
  // Twins are neighbours in the list. They get their ranks in its order.
  for (size_t first = 0, end = 0; first < pieces_.size(); first = end) {
    while (end < pieces_.size() && areTwins(pieces_[first], pieces_[end])) ++end;
    std::sort(ranks_.begin() + first, ranks_.begin() + end);
  }
  budget_.spend(40 * std::ssize(pieces_));
}

bool MoveGenerator::isOutOfOrder(int index) const {
  const Piece& piece = pieces_[index];
  if (index > 0 && !pieces_[index - 1].placed() && areTwins(pieces_[index - 1], piece)) return true;
  const int64_t topmost = sections_[piece.span.first].topmost;
  if (topmost == Skyline::none || ranks_[topmost] < ranks_[index]) return false;
  const Piece& below = pieces_[topmost];
  return areAlike(below, piece) && below.offset + below.size == piece.rest && piece.size % piece.alignment == 0;
}

MoveGenerator::Valley MoveGenerator::survey(Span span, Span part) {
  Valley valley{.span = span, .withWalls = span, .floor = sections_[span.first].floor, .nextFloor = unbounded};
  if (span.first > part.first) valley.nextFloor = sections_[--valley.withWalls.first].floor;
  if (span.end < part.end) valley.nextFloor = std::min(valley.nextFloor, sections_[valley.withWalls.end++].floor);
  const auto [from, to] = skyline_.startingIn(span);
  for (int i = from; i < to; ++i) {
    const Piece& piece = pieces_[i];
    if (piece.placed() || piece.span.end > span.end) continue;
    if (piece.rest > valley.floor) valley.nextFloor = std::min(valley.nextFloor, piece.rest);
    if (piece.rest == valley.floor && !isOutOfOrder(i)) valley.candidates.push_back(i);
  }
  budget_.spend(20 + to - from + 3 * span.length());
  return valley;
}

MoveGenerator::Spot MoveGenerator::bestSpotIn(const Valley& valley, std::span<const double> weights) {
  const auto [first, end] = valley.span;
  std::fill(covers_.begin() + first, covers_.begin() + end + 1, 0);
  for (int i : valley.candidates) {
    ++covers_[pieces_[i].span.first];
    --covers_[pieces_[i].span.end];
  }
  std::partial_sum(covers_.begin() + first, covers_.begin() + end, covers_.begin() + first);

  Spot best{.cost = {unbounded, 0}};
  for (int s = first; s < end; ++s) {
    if (covers_[s] == 0) {
      Span bare = {s, s};
      while (bare.end < end && covers_[bare.end] == 0) ++bare.end;
      return {bare, {forced, 0}};
    }
    const int moves = covers_[s] + (skyline_.slack(s) > 0 ? 1 : 0);
    const int64_t urgency = lowestValleyFirst_ ? valley.floor : 0;
    const Spot spot = {{s, s + 1}, {moves == 1 ? forced : urgency, moves / weights[s]}};
    if (spot.cost < best.cost) best = spot;
  }
  return best;
}

/// A point for each end of the valley that the piece touches, and for each wall that its top is level with.
int MoveGenerator::snugness(int index, const Valley& valley) const {
  const Piece& piece = pieces_[index];
  const auto points = [&](int wall) { return sections_[wall].floor == valley.floor + piece.size ? 2 : 1; };
  return (piece.span.first == valley.span.first ? points(valley.withWalls.first) : 0) +
         (piece.span.end == valley.span.end ? points(valley.withWalls.end - 1) : 0);
}

Choice MoveGenerator::choiceAt(Span spot, const Valley& valley) const {
  Choice choice{.spot = spot, .reason = valley.withWalls};
  int64_t nextFloor = valley.nextFloor;
  for (int i : valley.candidates) {
    if (pieces_[i].span.meets(spot)) {
      choice.pieces.push_back(i);
    } else {
      nextFloor = std::min(nextFloor, valley.floor + pieces_[i].size);
    }
  }
  std::ranges::sort(choice.pieces, {},
                    [&](int i) { return std::pair(snugPiecesFirst_ ? -snugness(i, valley) : 0, ranks_[i]); });
  if (nextFloor - valley.floor <= skyline_.slack(spot.first)) choice.nextFloor = nextFloor;
  return choice;
}

Choice MoveGenerator::choose(Span part, std::span<const double> weights) {
  Valley chosen;
  Spot best{.cost = {unbounded, 0}};
  for (int first = part.first, end = first; first < part.end && best.cost.first != forced; first = end) {
    const int64_t floor = sections_[first].floor;
    while (end < part.end && sections_[end].floor == floor) ++end;
    if (first > part.first && sections_[first - 1].floor < floor) continue;
    if (end < part.end && sections_[end].floor < floor) continue;
    Valley valley = survey({first, end}, part);
    if (const Spot spot = bestSpotIn(valley, weights); spot.cost < best.cost) {
      best = spot;
      chosen = std::move(valley);
    }
  }
  budget_.spend(50 + 2 * part.length() + 10 * std::ssize(chosen.candidates));
  return choiceAt(best.span, chosen);
}

}  // namespace ingot::memory
