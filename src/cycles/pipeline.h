// The cycles of instructions on a core whose memory never waits.
#pragma once

#include <cstdint>
#include <memory>

#include "cycles/board.h"
#include "cycles/thumb.h"

namespace ingot::cycles {

/// An instruction, and what it did this time. One whose condition failed made no access.
struct Executed {
  const Instruction* instruction = nullptr;
  bool wasJumpedTo = false;
  bool jumped = false;
  int accesses = 0;
  int accessedBytes = 0;
  uint32_t firstAddress = 0;
  bool readFlash = false;
};

class Pipeline {
 public:
  virtual ~Pipeline() = default;
  /// Sees every instruction, in order.
  virtual int cyclesOf(const Executed& executed) = 0;
};

std::unique_ptr<Pipeline> makePipeline(const CoreModel& core);

}  // namespace ingot::cycles
