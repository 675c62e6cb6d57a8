#pragma once

#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <random>
#include <span>
#include <vector>

namespace ingot::fuzz {

/// Random choices, which favour the values that importers get wrong.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t below(size_t count) { return engine_() % count; }
  bool oneIn(size_t count) { return below(count) == 0; }

  /// The list is not empty.
  template <typename List>
  auto& pick(List& list) {
    return list[below(std::size(list))];
  }

  int64_t integer(int64_t old) {
    const auto around = [&](uint64_t value) { return static_cast<int64_t>(value + below(3) - 1); };
    const uint64_t powers[] = {8, 15, 16, 20, 24, 30, 31, 32, 40, 62, 63};
    switch (below(8)) {
      case 0: return 0;
      case 1: return around(old);
      case 2: return around(uint64_t{1} << pick(powers));
      case 3: return around(-(uint64_t{1} << pick(powers)));
      case 4: return static_cast<int64_t>(below(34));
      default: return static_cast<int64_t>(below(10)) - 4;
    }
  }

  float real() {
    using Float = std::numeric_limits<float>;
    const float values[] = {0,
                            1,
                            0.5,
                            2,
                            1e-3,
                            1e3,
                            1e-10,
                            1e10,
                            1e-30,
                            1e30,
                            Float::denorm_min(),
                            Float::max(),
                            Float::infinity(),
                            Float::quiet_NaN()};
    return pick(values) * (oneIn(4) ? -1.0F : 1.0F);
  }

  /// Changes one element of a little-endian array.
  void changeElement(std::span<std::byte> array, size_t width, bool isFloat) {
    if (array.size() < width) return;
    std::byte* element = &array[below(array.size() / width) * width];
    int64_t value = 0;
    std::memcpy(&value, element, width);
    value = integer(value);
    const float number = real();
    std::memcpy(element, isFloat && width == sizeof number ? static_cast<const void*>(&number) : &value, width);
  }

  /// Makes a list one shorter or one longer, or empty.
  template <typename Element>
  void changeLength(std::vector<Element>& list) {
    if (list.empty()) {
      list.emplace_back();
    } else if (oneIn(6)) {
      list.clear();
    } else if (oneIn(2)) {
      list.erase(list.begin() + below(list.size()));
    } else {
      list.insert(list.begin() + below(list.size() + 1), Element(pick(list)));
    }
  }

  template <typename Integer>
  void changeList(std::vector<Integer>& list) {
    if (list.empty() || oneIn(3)) return changeLength(list);
    Integer& element = pick(list);
    element = static_cast<Integer>(integer(element));
  }

 private:
  std::minstd_rand engine_;
};

/// The size of a tensor's data, or 0 if a test case should not hold it.
template <typename Integer>
size_t dataBytes(const std::vector<Integer>& shape, size_t width) {
  double bytes = static_cast<double>(width);
  for (const Integer extent : shape) bytes *= static_cast<double>(extent);
  return bytes > 0 && bytes <= 4096 ? static_cast<size_t>(bytes) : 0;
}

/// Repeats or cuts the data.
template <typename Bytes>
void stretch(Bytes& data, size_t size) {
  const size_t old = data.size();
  data.resize(size);
  for (size_t i = old; old > 0 && i < size; ++i) data[i] = data[i - old];
}

}  // namespace ingot::fuzz
