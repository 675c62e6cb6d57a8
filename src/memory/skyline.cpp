#include "memory/skyline.h"

#include "support/arithmetic.h"

namespace ingot::memory {
namespace {

int64_t aligned(int64_t offset, const Skyline::Piece& piece) {
  return piece.alignment == 1 ? offset : roundUp(offset, piece.alignment);
}

}  // namespace

Skyline::Skyline(const Instance& instance, int64_t capacity, Budget& budget)
    : budget_(budget), granule_(granuleOf(instance)), sections_(instance.sections), loads_(instance.sections) {
  for (const Item& item : instance.items) {
    const int64_t size = ceilDiv(item.size, granule_);
    const int64_t ceiling = floorDiv(capacity - item.size, granule_) + size;
    if (std::ssize(firstStarting_) == item.first) firstStarting_.push_back(static_cast<int>(pieces_.size()));
    pieces_.push_back({{item.first, item.end}, size, ceilDiv(item.alignment, granule_), ceiling});
    capacity_ = std::max(capacity_, ceiling);
    for (int s = item.first; s < item.end; ++s) {
      sections_[s].load += size;
      sections_[s].crossing += s + 1 < item.end ? 1 : 0;
    }
    budget_.spend(item.length());
  }
  firstStarting_.push_back(instance.count());
}

Offsets Skyline::offsets() const {
  Offsets offsets;
  for (const Piece& piece : pieces_) offsets.push_back(piece.offset * granule_);
  return offsets;
}

Conflict Skyline::place(int index, Span part) {
  Piece& piece = pieces_[index];
  trail_.set(piece.offset, piece.lowest);
  for (int s = piece.span.first; s < piece.span.end; ++s) {
    Section& section = sections_[s];
    trail_.set(section.load, section.load - piece.size);
    trail_.set(section.topmost, index);
    if (s + 1 < piece.span.end) trail_.set(section.crossing, section.crossing - 1);
  }
  return lift(piece.span, piece.offset + piece.size, part, true);
}

Conflict Skyline::raise(Span span, int64_t floor, Span part) { return lift(span, floor, part, false); }

Conflict Skyline::lift(Span span, int64_t floor, Span part, bool solid) {
  for (int s = span.first; s < span.end; ++s) trail_.set(sections_[s].floor, floor);
  troubleSpot_ = span.first;
  Span affected = span;
  int64_t highest = floor;
  const auto [from, to] = startingIn({part.first, span.end});
  budget_.spend(to - from + 4 * span.length());
  for (Piece& piece : std::span(pieces_).subspan(from, to - from)) {
    if (piece.placed() || piece.span.end <= span.first) continue;
    const int64_t offset = aligned(floor, piece);
    if (solid && offset > piece.rest) trail_.set(piece.rest, offset);
    if (!solid && piece.rest + piece.size <= floor && fitsUnderSkyline(piece)) return piece.span;
    if (offset <= piece.lowest) continue;
    trail_.set(piece.lowest, offset);
    if (offset + piece.size > piece.ceiling) return span;
    affected = affected.joined(piece.span);
    highest = std::max(highest, offset);
  }
  return findOverflow(affected, highest, part);
}

/// Room that would hold a whole piece is never given up, since the piece could be moved down into it.
bool Skyline::fitsUnderSkyline(const Piece& piece) const {
  return std::ranges::all_of(std::span(sections_).subspan(piece.span.first, piece.span.length()),
                             [&](const Section& section) { return section.floor >= piece.rest + piece.size; });
}

/// In every section and for every level, the pieces that cannot lie below the level must fit above it.
Conflict Skyline::findOverflow(Span span, int64_t highest, Span part) {
  const auto roomy = [&](int s) { return highest + sections_[s].load <= capacity_; };
  while (span.first < span.end && roomy(span.first)) ++span.first;
  while (span.first < span.end && roomy(span.end - 1)) --span.end;
  if (span.first == span.end) return {};

  stack_.clear();
  const auto [from, to] = startingIn({part.first, span.end});
  for (int i = from; i < to; ++i) {
    if (!pieces_[i].placed() && pieces_[i].span.end > span.first) stack_.push_back(i);
  }
  std::ranges::sort(stack_,
                    [&](int a, int b) { return std::pair(pieces_[b].lowest, a) < std::pair(pieces_[a].lowest, b); });
  budget_.spend(to - from + 12 * std::ssize(stack_));

  std::fill(loads_.begin() + span.first, loads_.begin() + span.end, 0);
  for (size_t k = 0; k < stack_.size(); ++k) {
    const Piece& piece = pieces_[stack_[k]];
    const int first = std::max(span.first, piece.span.first);
    const int end = std::min(span.end, piece.span.end);
    const int64_t size = piece.size;
    const int64_t room = capacity_ - piece.lowest;
    budget_.spend((end - first) / 2);
    for (int s = first; s < end; ++s) {
      loads_[s] += size;
      if (loads_[s] > room) return explainOverflow(s, capacity_ - loads_[s] + 1, std::span(stack_).first(k + 1));
    }
  }
  return {};
}

/// The section, widened until it shows for each piece of the stack why that cannot lie below the level.
Span Skyline::explainOverflow(int section, int64_t level, std::span<const int> stack) {
  troubleSpot_ = section;
  Span reason = {section, section + 1};
  for (int index : stack) {
    const Piece& piece = pieces_[index];
    if (!piece.span.meets({section, section + 1})) continue;
    const auto holdsUp = [&](int s) {
      return s >= piece.span.first && s < piece.span.end && aligned(sections_[s].floor, piece) >= level;
    };
    int distance = 0;
    while (!holdsUp(section - distance) && !holdsUp(section + distance)) ++distance;
    const int witness = holdsUp(section - distance) ? section - distance : section + distance;
    reason = reason.joined({witness, witness + 1});
    budget_.spend(distance);
  }
  return reason;
}

}  // namespace ingot::memory
