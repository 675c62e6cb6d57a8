// The state of the exact search: items are stacked from the bottom up, so what is left to fill lies above a skyline.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memory/instance.h"
#include "memory/search.h"
#include "memory/trail.h"

namespace ingot::memory {

/// The sections `first <= s < end`.
struct Span {
  int first = 0;
  int end = 0;

  int length() const { return end - first; }
  bool meets(Span other) const { return first < other.end && other.first < end; }
  Span joined(Span other) const { return {std::min(first, other.first), std::max(end, other.end)}; }
  bool operator==(const Span&) const = default;
};

/// A proof that the stack cannot be completed, as the sections whose state it depends on.
using Conflict = std::optional<Span>;

/// Heights and sizes are counted in granules.
class Skyline {
 public:
  static constexpr int64_t none = -1;

  struct Piece {
    Span span;
    int64_t size = 0;
    int64_t alignment = 1;
    int64_t ceiling = 0;  ///< The highest that its top may be.

    int64_t offset = none;
    int64_t rest = 0;    ///< Where it would come to lie if it were dropped on the placed pieces.
    int64_t lowest = 0;  ///< The same, on the skyline, which is higher where room was given up.

    bool placed() const { return offset != none; }
  };

  struct Section {
    int64_t floor = 0;
    int64_t load = 0;        ///< The size of the pieces that are still to come.
    int64_t crossing = 0;    ///< How many of those go on into the next section.
    int64_t topmost = none;  ///< The piece that was placed last.
  };

  Skyline(const Instance& instance, int64_t capacity, Budget& budget);

  const std::vector<Piece>& pieces() const { return pieces_; }
  const std::vector<Section>& sections() const { return sections_; }
  /// The room in a section that may still stay empty.
  int64_t slack(int section) const { return capacity_ - sections_[section].floor - sections_[section].load; }
  /// The pieces that start in the span are those from `.first` up to `.second`.
  std::pair<int, int> startingIn(Span span) const { return {firstStarting_[span.first], firstStarting_[span.end]}; }
  /// In bytes.
  Offsets offsets() const;

  /// Puts a piece on the skyline. No piece that is still to come may cross the ends of `part`.
  Conflict place(int piece, Span part);
  /// Gives up the room below `floor` over a span.
  Conflict raise(Span span, int64_t floor, Span part);

  size_t mark() const { return trail_.mark(); }
  void undo(size_t mark) { trail_.undo(mark); }

  /// The section in which the last conflict arose.
  int troubleSpot() const { return troubleSpot_; }

 private:
  Conflict lift(Span span, int64_t floor, Span part, bool solid);
  bool fitsUnderSkyline(const Piece& piece) const;
  Conflict findOverflow(Span span, int64_t highest, Span part);
  Span explainOverflow(int section, int64_t level, std::span<const int> stack);

  Budget& budget_;
  int64_t granule_;
  int64_t capacity_ = 0;
  std::vector<Piece> pieces_;
  std::vector<Section> sections_;
  std::vector<int> firstStarting_;
  Trail trail_;
  int troubleSpot_ = 0;

  std::vector<int> stack_;
  std::vector<int64_t> loads_;
};

}  // namespace ingot::memory
