#include "kernels/tiles/armv6m_window.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/tiles/assembly.h"
#include "kernels/tiles/expansion.h"

namespace ingot {
namespace {

constexpr int64_t heldTaps = 3;

/// MOVS takes a byte.
void moveNumber(Assembly& a, const Assembly::Register& to, int64_t number) {
  const auto size = static_cast<uint64_t>(std::abs(number));
  int place = std::max(static_cast<int>(std::bit_width(size)) - 8, 0);
  a("movs {}, #{}", to, size >> place);
  while (place > 0) {
    const uint64_t rest = size & ((uint64_t{1} << place) - 1);
    const int next = std::max(static_cast<int>(std::bit_width(rest)) - 8, 0);
    a("lsls {0}, {0}, #{1}", to, place - next);
    if (rest > 0) a("adds {}, #{}", to, rest >> next);
    place = next;
  }
  if (number < 0) a("rsbs {0}, {0}, #0", to);
}

void addNumber(Assembly& a, const Assembly::Register& to, int64_t number, const Assembly::Register& spare) {
  if (number == 0) return;
  if (std::abs(number) < 256) return a("{} {}, #{}", number < 0 ? "subs" : "adds", to, std::abs(number));
  moveNumber(a, spare, number);
  a("add {}, {}", to, spare);
}

}  // namespace

int armv6mWindowSpan(const ProductProblem& problem, const Target& target) {
  // A branch reaches over the code of no more taps.
  constexpr int64_t widestWindow = 10;
  const bool isThumb1 = target.isThumb1() && !target.has(expandTilesFeature);
  const bool isNarrow = isInteger(problem.input) && sizeOf(problem.input) <= 2 && sizeOf(problem.filter) == 1;
  if (!isThumb1 || !isNarrow || problem.accumulator != DType::I32 || problem.window[1].size > widestWindow) return 0;
  // A sealed zero point takes the register of one sum.
  const bool holdsZero = problem.isSealed && problem.hasInputZero() && problem.isPadded();
  return (target.has("reserve-r9") ? 4 : 5) - (holdsZero ? 1 : 0);
}

Vals sumArmv6mWindows(const ProductProblem& problem, std::span<const WindowInput> inputs, const WindowRows& rows,
                      const Vals& sums) {
  using enum Assembly::Kind;
  using Register = Assembly::Register;
  const auto width = [](Val pointer) { return sizeOf(pointer.dtype()) == 1 ? 'b' : 'h'; };
  const int64_t taps = problem.window[1].size;
  const int inputBytes = sizeOf(problem.input);
  const int weightBytes = sizeOf(rows.weights.dtype());
  const auto present = std::ranges::find(inputs, false, &WindowInput::isPadding);
  const int64_t first = present == inputs.end() ? 0 : present->offset;

  Assembly a(*rows.origin.builder);
  const Register row = a.holding(rows.origin + first * rows.pixelStride, Low);
  const Register weights = a.holding(rows.weights, Low);
  const Register end = a.reading(rows.weights + rows.count * taps, High);
  const std::vector<Register> held = a.holdingAll(sums, High);
  const std::optional<int64_t> knownZero = rows.origin.builder->knownInteger(rows.zero);
  const bool holdsZero = !knownZero && std::ranges::any_of(inputs, &WindowInput::isPadding);
  const std::optional<Register> zero = holdsZero ? std::optional(a.reading(rows.zero, High)) : std::nullopt;
  const Register column = a.temporary(Low);
  const Register x = a.temporary(Low);
  const Register product = a.temporary(Low);
  const std::array<Register, heldTaps> w{a.temporary(Low), a.temporary(Low), a.temporary(Low)};

  a("1:\nmovs {}, #0", column);
  int64_t at = first;
  for (int64_t group = 0; group * heldTaps < taps; ++group) {
    for (int64_t tap = group * heldTaps; tap < std::min(taps, (group + 1) * heldTaps); ++tap) {
      a("ldr{} {}, [{}, #{}]", width(rows.weights), w[tap % heldTaps], weights, tap * weightBytes);
      if (isSignedInteger(rows.weights.dtype())) a("sxt{0} {1}, {1}", width(rows.weights), w[tap % heldTaps]);
    }
    for (WindowInput input : inputs) {
      std::erase_if(input.uses, [&](const auto& use) { return use.second / heldTaps != group; });
      if (input.uses.empty()) continue;
      if (input.isPadding) {
        zero ? a("mov {}, {}", x, *zero) : moveNumber(a, x, *knownZero);
      } else {
        addNumber(a, column, (input.offset - std::exchange(at, input.offset)) * rows.pixelStride * inputBytes, x);
        a("ldr{}{} {}, [{}, {}]", isSignedInteger(problem.input) ? "s" : "", width(rows.origin), x, row, column);
      }
      for (const auto& [pixel, tap] : input.uses) {
        const bool isLast = pixel == input.uses.back().first;
        if (!isLast) a("movs {}, {}", product, x);
        a("muls {0}, {1}, {0}\nadd {2}, {0}", isLast ? x : product, w[tap % heldTaps], held[pixel]);
      }
    }
  }
  if (rows.origin.builder->knownInteger(rows.count) != 1) {
    addNumber(a, row, rows.rowStride * inputBytes, x);
    a("adds {0}, #{1}\ncmp {0}, {2}", weights, taps * weightBytes, end);
    // A conditional branch reaches 256 bytes. An input takes at most two instructions, where it is near the last.
    const bool isNear = taps <= heldTaps && std::abs(rows.pixelStride) * inputBytes * problem.window[1].stride < 256 &&
                        problem.window[1].dilation == 1 && std::abs(knownZero.value_or(0)) < 256;
    isNear ? a("bne 1b") : a("beq 2f\nb 1b\n2:");
  }
  a.emit();
  return a[held];
}

}  // namespace ingot
