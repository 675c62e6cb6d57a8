// The waits for a flash memory that serves one read at a time, behind a cache for code and one for data.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <unordered_map>

#include "cycles/board.h"
#include "cycles/thumb.h"

namespace ingot::cycles {

/// Any line can lie anywhere, and the one that was used longest ago makes room.
class LineCache {
 public:
  explicit LineCache(size_t lines) : capacity_(lines) {}

  bool holds(uint32_t line) const { return places_.contains(line); }
  /// Whether it held the line already.
  bool use(uint32_t line);

 private:
  size_t capacity_;
  std::list<uint32_t> newestFirst_;
  std::unordered_map<uint32_t, std::list<uint32_t>::iterator> places_;
};

/// Times are in cycles. Each function is given the time at which the core could go on, and gives that at which it can.
class Flash {
 public:
  Flash(const FlashInterface& interface, int wordsAhead);

  int64_t fetch(const Instruction& instruction, bool wasJumpedTo, int64_t now);
  int64_t load(uint32_t address, uint32_t bytes, int64_t now);

 private:
  struct Read {
    uint32_t line = 0;
    int64_t done = 0;
  };

  uint32_t lineOf(uint32_t address) const { return address >> widthBits_; }
  int64_t read(int64_t now);
  void requestNextLine(int64_t now);

  FlashInterface interface_;
  int widthBits_;
  int wordsAhead_;
  /// A cache of a line or two is there for the starts of loops, so it takes no line that the prefetch brought in time.
  bool cachesOnlyMisses_;
  LineCache code_;
  LineCache data_;
  int64_t idleFrom_ = 0;
  std::optional<Read> prefetched_;
  /// The last line of code that was read stays in a buffer, even without a cache.
  std::optional<uint32_t> buffered_;
  uint32_t nextLine_ = 0;
  /// When the core can run the lines before `nextLine_`, by their low bits.
  std::array<int64_t, 8> runnable_{};
};

}  // namespace ingot::cycles
