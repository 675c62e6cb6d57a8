// As much of a Thumb instruction as its timing depends on.
#pragma once

#include <cstdint>

namespace ingot::cycles {

enum class Kind : uint8_t {
  Simple,
  IfThen,
  Multiply,
  MultiplyAdd,
  LongMultiply,
  Divide,
  Branch,
  Call,
  BranchToRegister,
  LoopEnd,
  Load,
  /// At a fixed offset from a register, so that the write buffer hides its second cycle.
  Store,
  SlowStore,
  /// Loads or stores several registers.
  Multiple,
  MovePair,
  Float,
  FloatMultiplyAdd,
  FloatDivide,
  VectorInteger,
  VectorMultiply,
  /// Products added up into a core register.
  VectorSum,
  VectorMemory,
  /// Also a scatter.
  VectorGather,
};

/// A bit for each of r0 to r15, and then of s0 to s31.
using Registers = uint64_t;

struct Instruction {
  uint32_t address = 0;
  uint32_t bytes = 2;
  Kind kind = Kind::Simple;
  /// It includes `pointers`.
  Registers reads = 0;
  /// Its results, without a pointer that it moves on.
  Registers writes = 0;
  Registers pointers = 0;
  Registers movedPointers = 0;

  bool isVector() const { return kind >= Kind::VectorInteger; }
};

/// `code` is little-endian, and lies at `address`.
Instruction decode(uint32_t address, const uint8_t* code);

}  // namespace ingot::cycles
