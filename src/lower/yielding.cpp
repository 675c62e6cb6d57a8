#include "lower/yielding.h"

#include "kernels/hooks.h"

namespace ingot {

YieldClock::YieldClock(CodeBuilder& code, std::string_view entry, int64_t interval)
    : code_(code), entry_(entry), interval_(interval), left_(code.stackArray(DType::I32, 1)) {
  set(interval);
}

void YieldClock::spend(int64_t cycles) {
  const Val rest = load(left_) - cycles;
  store(left_, rest);
  when(rest < 0, [&] {
    callHook(code_, entry_, Hook::Yield);
    set(interval_ - cycles);
  });
}

void YieldClock::set(int64_t cycles) { store(left_, constant(code_, Scalar::ofInteger(DType::I32, cycles))); }

}  // namespace ingot
