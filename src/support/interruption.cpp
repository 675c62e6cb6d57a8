#include "support/interruption.h"

#include <atomic>
#include <csignal>

#include "support/error.h"

namespace ingot {
namespace {

std::atomic<int> livingGuards = 0;
std::atomic<int> waitingSignal = 0;

}  // namespace

InterruptionGuard::InterruptionGuard() { ++livingGuards; }

InterruptionGuard::~InterruptionGuard() {
  if (--livingGuards == 0 && waitingSignal != 0) std::raise(waitingSignal.exchange(0));
}

void InterruptionGuard::check() {
  if (waitingSignal != 0) systemError("interrupted");
}

bool InterruptionGuard::postpone(int signal) noexcept {
  return livingGuards > 0 && waitingSignal.exchange(signal) == 0;
}

}  // namespace ingot
