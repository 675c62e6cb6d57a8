#include "optimize/plane_fit.h"

#include <algorithm>
#include <cmath>

namespace ingot::passes {
namespace {

/// A result is at least `level` for these arguments, or it is below.
struct Crossing {
  int16_t a = 0;
  int16_t b = 0;
  int16_t level = 0;
};

/// Crossings of which each bounds the offset from one side.
class OffsetBound {
 public:
  explicit OffsetBound(int sign) : sign_(sign) {}

  void add(int64_t a, int64_t b, int64_t level) {
    all_.push_back({static_cast<int16_t>(a), static_cast<int16_t>(b), static_cast<int16_t>(level)});
  }

  /// By the crossings that were the tightest for earlier planes. Those few rule out most others.
  int64_t roughly(const Plane& plane) const {
    int64_t tightest = -unbounded;
    for (const Crossing& crossing : witnesses_) tightest = std::max(tightest, tightness(crossing, plane));
    return sign_ * tightest;
  }

  /// Makes `roughly` exact for this plane.
  void learn(const Plane& plane) {
    if (!all_.empty()) witnesses_.push_back(std::ranges::max(all_, {}, [&](auto x) { return tightness(x, plane); }));
  }

 private:
  static constexpr int64_t unbounded = int64_t{1} << 60;

  int64_t tightness(Crossing x, const Plane& plane) const {
    return sign_ * ((int64_t{x.level} << plane.shift) - x.a * plane.factors[0] - x.b * plane.factors[1]);
  }

  int sign_;
  std::vector<Crossing> all_;
  std::vector<Crossing> witnesses_;
};

class PlaneSearch {
 public:
  explicit PlaneSearch(const Staircase& table) : table_(table) {
    // Of a run of equal results, a plane is lowest at one end and highest at the other.
    const bool rises = table.slopes[1] >= 0;
    const int64_t width = table.count[1];
    for (int64_t i = 0; i < table.count[0]; ++i) {
      const int16_t* row = &table.results[i * width];
      for (int64_t begin = 0, end = 0; begin < width; begin = end) {
        const int64_t level = row[begin];
        while (end < width && row[end] == level) ++end;
        const int64_t a = table.first[0] + i;
        const int64_t lowest = table.first[1] + (rises ? begin : end - 1);
        const int64_t highest = table.first[1] + (rises ? end - 1 : begin);
        if (level > table.low) floors_[level > table.zero].add(a, lowest, level);
        if (level < table.high) ceilings_[level >= table.zero].add(a, highest, level + 1);
      }
    }
  }

  /// Tries the factors in ever larger squares around the nearest ones.
  std::optional<Plane> find(int shift, bool mayDrop) {
    constexpr int64_t largestRadius = 8;
    Plane plane{.shift = shift};
    const auto nearest = [&](int axis) { return std::llround(std::ldexp(table_.slopes[axis], plane.shift)); };
    for (int64_t radius = 0; radius <= largestRadius; ++radius) {
      for (int64_t i = -radius; i <= radius; ++i) {
        for (int64_t j = -radius; j <= radius; j += std::abs(i) == radius ? 1 : 2 * radius) {
          plane.factors = {nearest(0) + i, nearest(1) + j};
          if (suits(plane, mayDrop)) return plane;
        }
      }
    }
    return std::nullopt;
  }

 private:
  bool suits(Plane& plane, bool mayDrop) {
    if ((plane.factors[1] >= 0) != (table_.slopes[1] >= 0) || !chooseOffset(plane, mayDrop) || checksLeft_ == 0)
      return false;
    --checksLeft_;
    for (OffsetBound& bound : floors_) bound.learn(plane);
    for (OffsetBound& bound : ceilings_) bound.learn(plane);
    return chooseOffset(plane, mayDrop) && fitsInt32(plane);
  }

  bool chooseOffset(Plane& plane, bool mayDrop) const {
    const int64_t lowerFloor = floors_[0].roughly(plane);
    plane.offset = std::max(lowerFloor, floors_[1].roughly(plane));
    plane.drop = std::max<int64_t>(plane.offset - ceilings_[0].roughly(plane) + 1, 0);
    if (plane.drop > 0 && (!mayDrop || plane.drop >= int64_t{1} << plane.shift)) return false;
    return plane.offset < ceilings_[1].roughly(plane) && plane.offset - plane.drop >= lowerFloor;
  }

  bool fitsInt32(const Plane& plane) const {
    int64_t least = plane.offset - plane.drop;
    int64_t most = plane.offset;
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t start = table_.first[axis] * plane.factors[axis];
      const int64_t reach = (table_.count[axis] - 1) * plane.factors[axis];
      least += start + std::min<int64_t>(reach, 0);
      most += start + std::max<int64_t>(reach, 0);
    }
    const auto fitsFrom = [&](int64_t origin) { return least - origin >= INT32_MIN && most - origin <= INT32_MAX; };
    return fitsFrom(0) && (plane.drop == 0 || fitsFrom(table_.zero << plane.shift));
  }

  const Staircase& table_;
  /// For the levels up to the zero, and for those above. The offset is at least a floor, and below a ceiling.
  std::array<OffsetBound, 2> floors_{OffsetBound(1), OffsetBound(1)};
  std::array<OffsetBound, 2> ceilings_{OffsetBound(-1), OffsetBound(-1)};
  int checksLeft_ = 40;
};

/// The most fraction bits that an int32 has room for, as far as one result within the limits shows.
std::optional<int> fractionBitsOf(const Staircase& table) {
  const auto inside = std::ranges::find_if(table.results, [&](int64_t x) { return x > table.low && x < table.high; });
  if (inside == table.results.end()) return std::nullopt;
  const int64_t position = inside - table.results.begin();
  const std::array place{position / table.count[1], position % table.count[1]};
  double least = *inside - 1;
  double most = *inside + 2;
  for (int axis = 0; axis < 2; ++axis) {
    const double back = -table.slopes[axis] * static_cast<double>(place[axis]);
    const double on = table.slopes[axis] * static_cast<double>(table.count[axis] - 1 - place[axis]);
    least += std::min(back, on);
    most += std::max(back, on);
  }
  const auto origin = static_cast<double>(table.zero > table.low ? table.zero : 0);
  const double size = std::max({-least, most, origin - least, most - origin, 128.0});
  return size < 0x1p16 ? std::optional(30 - std::ilogb(size)) : std::nullopt;
}

}  // namespace

std::optional<Plane> fitPlane(const Staircase& table) {
  const std::optional<int> shift = fractionBitsOf(table);
  if (!shift) return std::nullopt;
  PlaneSearch search(table);
  const std::optional<Plane> plain = search.find(*shift, false);
  return plain ? plain : search.find(*shift, true);
}

}  // namespace ingot::passes
