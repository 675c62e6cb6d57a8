#include "api/chip.h"

#include <bit>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

uint32_t cacheBytesOf(const char* flag, int64_t bytes, int64_t width) {
  constexpr int64_t most = 16 << 20;
  if (bytes < 0 || bytes > most || bytes % width != 0) {
    usageError("{} takes a multiple of the flash's width, {}, up to {}, not {}", flag, width, most, bytes);
  }
  return static_cast<uint32_t>(bytes);
}

cycles::FlashInterface flashOf(const Chip& chip, const cycles::CommonChip& common) {
  if (chip.waitStates < 0) usageError("--wait-states takes 0 or more, not {}", chip.waitStates);
  const int64_t width = chip.flashWidth.value_or(common.flashWidth);
  if (width < 4 || width > 64 || !std::has_single_bit<uint64_t>(width)) {
    usageError("--flash-width takes 4, 8, 16, 32 or 64 bytes, not {}", width);
  }
  return {.waitStates = static_cast<uint32_t>(chip.waitStates),
          .width = static_cast<uint32_t>(width),
          .codeCacheBytes = cacheBytesOf("--code-cache",
                                         chip.codeCacheBytes.value_or(roundDown(common.codeCacheBytes, width)), width),
          .dataCacheBytes = cacheBytesOf("--data-cache",
                                         chip.dataCacheBytes.value_or(roundDown(common.dataCacheBytes, width)), width),
          .prefetch = chip.prefetch};
}

}  // namespace

std::optional<cycles::Board> boardOf(const Target& target, const Chip& chip) {
  const cycles::CoreModel* core = cycles::modelOf(target.spec.cpu);
  if (!core && chip != Chip())
    usageError("a clock and a flash are for modelled cycles, and {}", whyNotModelled(target));
  if (!core) return std::nullopt;
  if (const double clock = chip.megahertz.value_or(1); std::isnan(clock) || clock < 0.001 || clock > 10'000) {
    usageError("--clock takes megahertz, from 0.001 to 10000, not {}", clock);
  }
  if (core->family == cycles::Family::Helium && chip != Chip{.megahertz = chip.megahertz}) {
    usageError("the {} is modelled only with tightly coupled memory, which has no wait states or caches", core->cpu);
  }
  return cycles::Board{static_cast<uint32_t>(core - cycles::coreModels.data()), flashOf(chip, core->common)};
}

Chip chipOf(const cycles::Board& board, std::optional<double> megahertz) {
  const cycles::FlashInterface& flash = board.flash;
  return {megahertz,     static_cast<int>(flash.waitStates), flash.width, flash.codeCacheBytes, flash.dataCacheBytes,
          flash.prefetch};
}

std::string describeBoard(const cycles::Board& board) {
  const cycles::CoreModel& core = cycles::coreModels[board.core];
  const cycles::FlashInterface& flash = board.flash;
  std::string memory = "tightly coupled memory";
  if (flash.waitStates > 0) {
    memory = fmt::format("flash with {} wait state{}, reads of {} bytes, caches of {} for code and {} for data, and {}",
                         flash.waitStates, flash.waitStates == 1 ? "" : "s", flash.width, flash.codeCacheBytes,
                         flash.dataCacheBytes, flash.prefetch ? "prefetch" : "no prefetch");
  } else if (core.family != cycles::Family::Helium) {
    memory = "memory that never waits; at full clock most flash does, so give --wait-states";
  }
  return fmt::format("The cycles are modelled, not measured, for {}. {}.", memory, core.errorOfProfile);
}

std::string whyNotModelled(const Target& target) {
  std::vector<std::string_view> cores;
  cores.reserve(cycles::coreModels.size());
  for (const cycles::CoreModel& core : cycles::coreModels) cores.push_back(core.cpu);
  return fmt::format("Ingot has no model of the cycles of {}, only of {}",
                     target.has("mclass") && !target.spec.cpu.empty() ? target.spec.cpu : target.spec.name,
                     fmt::format("{}", fmt::join(cores, ", ")));
}

}  // namespace ingot
