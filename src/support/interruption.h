#pragma once

namespace ingot {

/// While one lives, a signal that would end a command waits. The work then stops by an exception, so that ordinary
/// destructors tidy up, and no handler has to.
class InterruptionGuard {
 public:
  InterruptionGuard();
  InterruptionGuard(const InterruptionGuard&) = delete;
  InterruptionGuard& operator=(const InterruptionGuard&) = delete;
  /// The last one raises the signal that has waited.
  ~InterruptionGuard();

  /// Throws if a signal waits.
  static void check();
  /// For a signal's handler. False if no guard lives, or if another signal waits already.
  static bool postpone(int signal) noexcept;
};

}  // namespace ingot
