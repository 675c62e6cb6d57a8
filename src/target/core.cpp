#include "target/core.h"

#include "target/target.h"

namespace ingot {
namespace {

/// Two units each for arithmetic and for loads.
constexpr Core applicationCore{
    .inOrder = false,
    .runsFromFlash = false,
    .caches = DataCaches{.lineBytes = 64, .firstLevelBytes = 32 << 10, .secondLevelBytes = 256 << 10},
    .cyclesPerByte = 1.0 / 6,
    .timings = {.simple = 0.5,
                .multiply = 0.5,
                .multiplyAdd = 0.5,
                .longMultiply = 2,
                .divide = 4,
                .floatMultiplyAdd = 0.5,
                .load = 0.5,
                .furtherWord = 0.5,
                .sumLatency = 4}};

constexpr Core cortexM0{
    .cyclesPerByte = 0.5,
    .timings = {.multiplyAdd = 2, .longMultiply = 17, .divide = 45, .load = 2, .store = 2, .branch = 2}};

constexpr Core cortexM3{.codeCacheBytes = 1 << 10,
                        .cyclesPerByte = 0.35,
                        .timings = {.multiplyAdd = 2, .longMultiply = 5, .divide = 10, .load = 2, .branch = 2}};

constexpr Core cortexM4{.codeCacheBytes = 1 << 10,
                        .cyclesPerByte = 0.35,
                        .timings = {.divide = 10, .floatMultiplyAdd = 3, .load = 2, .branch = 2}};

/// From tightly coupled memory.
constexpr Core cortexM55{.timings = {.divide = 10, .furtherWord = 0.5, .branch = 1, .vectorBeats = 2}};

/// 32-bit RISC-V and Xtensa, which have a cache in front of a serial flash.
constexpr Core smallRisc{.flashCacheBytes = 16 << 10,
                         .cyclesPerByte = 0.1,
                         .timings = {.multiplyAdd = 2, .longMultiply = 2, .divide = 20, .branch = 2}};

/// Eight or sixteen bits wide. An operation counts as on 32 bits.
constexpr Core narrowCore{.timings = {.simple = 3,
                                      .multiply = 20,
                                      .multiplyAdd = 23,
                                      .longMultiply = 80,
                                      .divide = 400,
                                      .load = 3,
                                      .furtherWord = 3,
                                      .store = 3,
                                      .branch = 2}};

}  // namespace

const Core& coreOf(const Target& target) {
  if (target.indexType == DType::I16) return narrowCore;
  if (target.architecture == Architecture::Xtensa) return smallRisc;
  if (target.architecture == Architecture::RiscV && target.indexType == DType::I32) return smallRisc;
  if (!target.has("mclass")) return applicationCore;
  if (target.has("mve")) return cortexM55;
  return target.has("dsp") ? cortexM4 : target.has("thumb2") ? cortexM3 : cortexM0;
}

const Core& typicalCore() { return cortexM4; }

}  // namespace ingot
