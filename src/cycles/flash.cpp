#include "cycles/flash.h"

#include <algorithm>
#include <bit>

namespace ingot::cycles {

bool LineCache::use(uint32_t line) {
  if (capacity_ == 0) return false;
  if (const auto found = places_.find(line); found != places_.end()) {
    newestFirst_.splice(newestFirst_.begin(), newestFirst_, found->second);
    return true;
  }
  if (places_.size() == capacity_) {
    places_.erase(newestFirst_.back());
    newestFirst_.pop_back();
  }
  places_[line] = newestFirst_.insert(newestFirst_.begin(), line);
  return false;
}

Flash::Flash(const FlashInterface& interface, int wordsAhead)
    : interface_(interface),
      widthBits_(std::countr_zero(interface.width)),
      wordsAhead_(wordsAhead),
      cachesOnlyMisses_(interface.codeCacheBytes <= 2 * interface.width),
      code_(interface.codeCacheBytes / interface.width),
      data_(interface.dataCacheBytes / interface.width) {}

int64_t Flash::fetch(const Instruction& instruction, bool wasJumpedTo, int64_t now) {
  if (interface_.waitStates == 0) return now;
  const uint32_t lastByte = instruction.address + instruction.bytes - 1;
  if (wasJumpedTo) nextLine_ = lineOf(instruction.address);
  // A branch's own cycles pay for the way through the pipeline.
  while (nextLine_ <= lineOf(lastByte)) requestNextLine(now - wordsAhead_);
  now = std::max(now, runnable_[lineOf(lastByte) % runnable_.size()]);
  while (nextLine_ <= lineOf(lastByte + 4 * wordsAhead_)) requestNextLine(now);
  return now;
}

int64_t Flash::load(uint32_t address, uint32_t bytes, int64_t now) {
  if (interface_.waitStates == 0) return now;
  for (uint32_t line = lineOf(address); line <= lineOf(address + bytes - 1); ++line) {
    if (!data_.use(line)) now = read(now);
  }
  return now;
}

int64_t Flash::read(int64_t now) {
  const int64_t done = std::max(now, idleFrom_) + interface_.waitStates;
  idleFrom_ = done + 1;
  return done;
}

void Flash::requestNextLine(int64_t now) {
  const uint32_t line = nextLine_++;
  if (line != buffered_) {
    buffered_ = line;
    const bool isPrefetched = prefetched_ && prefetched_->line == line;
    const bool passesCache = isPrefetched && prefetched_->done <= now && cachesOnlyMisses_;
    if (!passesCache && !code_.use(line)) now = isPrefetched ? std::max(now, prefetched_->done) : read(now);
    if (interface_.prefetch && !code_.holds(line + 1)) prefetched_ = Read{line + 1, read(now)};
  }
  runnable_[line % runnable_.size()] = now + wordsAhead_;
}

}  // namespace ingot::cycles
