#include "cycles/pipeline.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace ingot::cycles {
namespace {

/// From 2 to 12, by operands that the plugin cannot see.
constexpr int divideCycles = 7;
constexpr int floatDivideCycles = 14;

int wordsOf(const Executed& executed) { return (executed.accessedBytes + 3) / 4; }

/// The bus splits an unaligned word into two halves, or into a byte, a half and a byte.
int extraTransfers(const Executed& executed) {
  if (executed.accesses != 1 || executed.firstAddress % std::min(executed.accessedBytes, 4) == 0) return 0;
  return executed.accessedBytes == 4 && executed.firstAddress % 2 == 1 ? 2 : 1;
}

/// The Cortex-M0 and M0+, with the fast multiplier. No instruction affects the next.
class BaselinePipeline final : public Pipeline {
 public:
  explicit BaselinePipeline(const CoreModel& core) : core_(core) {}

  int cyclesOf(const Executed& executed) override {
    const Kind kind = executed.instruction->kind;
    const bool slowJump = kind == Kind::Call || kind == Kind::Multiple;
    return 1 + executed.accesses + (executed.jumped ? core_.refill + slowJump : 0);
  }

 private:
  const CoreModel& core_;
};

/// The Cortex-M3 and M4.
class MainlinePipeline final : public Pipeline {
 public:
  explicit MainlinePipeline(const CoreModel& core) : core_(core) {}

  int cyclesOf(const Executed& executed) override {
    const Instruction& instruction = *executed.instruction;
    int cycles = alone(executed) + extraTransfers(executed);
    if (executed.wasJumpedTo) {
      cycles += instruction.bytes == 4 && instruction.address % 4 != 0;
    } else {
      cycles += afterPrevious(executed);
    }
    if (executed.jumped) {
      const bool isFixed = instruction.kind == Kind::Branch || instruction.kind == Kind::Call;
      cycles += core_.refill + (isFixed ? 0 : executed.accesses > 0 ? 2 : 1);
    }
    previous_ = executed;
    return cycles;
  }

 private:
  int alone(const Executed& executed) const {
    switch (executed.instruction->kind) {
      case Kind::Load:
      case Kind::SlowStore:
      case Kind::Multiple: return 1 + wordsOf(executed);
      case Kind::MultiplyAdd: return core_.multiplyAdd;
      case Kind::LongMultiply: return core_.longMultiply;
      case Kind::Divide: return divideCycles;
      case Kind::MovePair: return 2;
      case Kind::FloatMultiplyAdd: return 3;
      case Kind::FloatDivide: return floatDivideCycles;
      default: return 1;
    }
  }

  /// A stall, or -1 where the two instructions overlap.
  int afterPrevious(const Executed& executed) const {
    const Instruction& instruction = *executed.instruction;
    const Instruction& before = *previous_.instruction;
    if (instruction.kind == Kind::IfThen) return before.bytes == 2 ? -1 : 0;
    if (before.kind == Kind::Float || before.kind == Kind::FloatMultiplyAdd || before.kind == Kind::FloatDivide) {
      return (before.writes & instruction.reads) != 0;
    }
    if (executed.accesses == 0) return 0;
    const bool needsResult = ((before.writes | before.movedPointers) & instruction.pointers) != 0;
    if (previous_.accesses == 0) return needsResult;
    // An address goes out while the load before it gets its data, if both use one bus.
    if (before.kind == Kind::Load) {
      return !needsResult && instruction.kind != Kind::Multiple && executed.readFlash == previous_.readFlash ? -1 : 0;
    }
    // A load must let the write buffer drain.
    return before.kind == Kind::Store && (instruction.kind == Kind::Load || needsResult);
  }

  const CoreModel& core_;
  Executed previous_;
};

/// The Cortex-M55, as if it never issued two instructions at once. A vector instruction holds its unit for two cycles,
/// in the second of which the next instruction can start on another unit.
class HeliumPipeline final : public Pipeline {
 public:
  explicit HeliumPipeline(const CoreModel& core) : core_(core) {}

  int cyclesOf(const Executed& executed) override {
    const Instruction& instruction = *executed.instruction;
    // The core remembers a loop's end, and then skips it.
    if (instruction.kind == Kind::LoopEnd && executed.jumped) return 0;
    const auto [unit, busy, latency] = useOf(executed);
    int64_t start = std::max(now_, unitFree_[unit]);
    for (Registers set = instruction.reads; set; set &= set - 1) start = std::max(start, ready_[std::countr_zero(set)]);
    for (Registers set = instruction.writes; set; set &= set - 1) ready_[std::countr_zero(set)] = start + latency;
    unitFree_[unit] = start + busy;
    int64_t end = start + (instruction.isVector() ? 1 : busy) + isUnaligned(executed);
    if (executed.jumped) end += core_.refill + (instruction.kind != Kind::Branch && instruction.kind != Kind::Call);
    return static_cast<int>(end - std::exchange(now_, end));
  }

 private:
  enum Unit : uint8_t { Scalar, Memory, Integer, Multiplier, Units };
  struct Use {
    Unit unit;
    int busy;
    /// Until another instruction can start on the first part of the result.
    int latency;
  };

  static Use useOf(const Executed& executed) {
    switch (executed.instruction->kind) {
      case Kind::Load: return {Memory, 1, executed.accessedBytes < 4 ? 2 : 1};
      case Kind::Store:
      case Kind::SlowStore: return {Memory, 1, 1};
      case Kind::Multiple: return {Memory, std::max((wordsOf(executed) + 1) / 2, 1), 2};
      case Kind::Multiply:
      case Kind::MultiplyAdd:
      case Kind::LongMultiply:
      case Kind::Float:
      case Kind::FloatMultiplyAdd: return {Scalar, 1, 2};
      case Kind::Divide: return {Scalar, divideCycles, divideCycles};
      case Kind::FloatDivide: return {Scalar, floatDivideCycles, floatDivideCycles};
      case Kind::VectorInteger: return {Integer, 2, 1};
      case Kind::VectorMultiply:
      case Kind::VectorSum: return {Multiplier, 2, 2};
      case Kind::VectorMemory: return {Memory, 2, 1};
      case Kind::VectorGather: return {Memory, std::max(executed.accesses / 2, 2), 1};
      default: return {Scalar, 1, 1};
    }
  }

  static bool isUnaligned(const Executed& executed) {
    if (executed.instruction->kind != Kind::VectorMemory) return extraTransfers(executed) > 0;
    return executed.accessedBytes == 16 && executed.firstAddress % 4 != 0;
  }

  const CoreModel& core_;
  int64_t now_ = 0;
  std::array<int64_t, Units> unitFree_{};
  std::array<int64_t, 48> ready_{};
};

}  // namespace

std::unique_ptr<Pipeline> makePipeline(const CoreModel& core) {
  if (core.family == Family::Baseline) return std::make_unique<BaselinePipeline>(core);
  if (core.family == Family::Mainline) return std::make_unique<MainlinePipeline>(core);
  return std::make_unique<HeliumPipeline>(core);
}

}  // namespace ingot::cycles
