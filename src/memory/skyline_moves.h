// What the exact search may do next on a skyline.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "memory/skyline.h"

namespace ingot::memory {

/// Every way to fill the room just above the floor at one spot of a valley.
struct Choice {
  Span spot;
  std::vector<int> pieces;  ///< The most promising first.
  /// If the spot may also stay empty, the next height at which a piece could start.
  std::optional<int64_t> nextFloor;
  /// The sections whose state shows that there is no other way.
  Span reason;
};

/// Lists the moves that lead towards one placement: of those that fit, the one whose offsets compare lowest when the
/// pieces are listed by rank. In it no piece floats, or could move down, or could swap with a lower one of worse rank.
class MoveGenerator {
 public:
  /// The skyline must be empty. The seed picks the ranks, and one of several strategies.
  MoveGenerator(const Skyline& skyline, uint64_t seed, Budget& budget);

  /// Picks the spot with the fewest moves for its section's weight.
  Choice choose(Span part, std::span<const double> weights);

 private:
  /// A level stretch of the skyline with no lower neighbour.
  struct Valley {
    Span span;
    Span withWalls;
    int64_t floor = 0;
    int64_t nextFloor = 0;  ///< If no piece were put on the floor.
    std::vector<int> candidates;
  };

  struct Spot {
    Span span;
    std::pair<int64_t, double> cost;
  };

  void rankPieces(uint64_t seed);
  bool isOutOfOrder(int piece) const;
  Valley survey(Span span, Span part);
  Spot bestSpotIn(const Valley& valley, std::span<const double> weights);
  int snugness(int piece, const Valley& valley) const;
  Choice choiceAt(Span spot, const Valley& valley) const;

  const Skyline& skyline_;
  const std::vector<Skyline::Piece>& pieces_;
  const std::vector<Skyline::Section>& sections_;
  Budget& budget_;
  bool lowestValleyFirst_;
  bool snugPiecesFirst_;
  std::vector<int> ranks_;
  std::vector<int> covers_;
};

}  // namespace ingot::memory
