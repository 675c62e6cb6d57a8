#pragma once

namespace ingot::cli {

/// From here on, a signal that ends the command first takes away the files that it has not finished.
void handleSignals();

}  // namespace ingot::cli
