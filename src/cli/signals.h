#pragma once

namespace ingot::cli {

/// From here on, a signal that ends the command waits for any `InterruptionGuard`.
void handleSignals();

}  // namespace ingot::cli
