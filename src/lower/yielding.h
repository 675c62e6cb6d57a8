#pragma once

#include <string_view>

#include "kernels/val.h"

namespace ingot {

/// Counts down the modelled cycles that one function may still take before it has to call the application's `Yield`.
class YieldClock {
 public:
  YieldClock(CodeBuilder& code, std::string_view entry, int64_t interval);

  /// Before work that takes so many. It gives way first if they are more than is left.
  void spend(int64_t cycles);
  /// After work that this clock has not counted.
  void expire() { set(0); }

 private:
  void set(int64_t cycles);

  CodeBuilder& code_;
  std::string_view entry_;
  int64_t interval_;
  Val left_;
};

}  // namespace ingot
