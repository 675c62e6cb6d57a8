#pragma once

#include <string_view>

namespace llvm {
class Target;
}

namespace ingot {

/// LLVM 22 has one global table of latencies for the Cortex-M7 and M85, which whichever it first generates code for
/// fills in, without a lock. So the M85's code would depend on what the process compiled before, and threads would
/// race. For those two processors, this first fills it once with the M85's, which extends the M7's.
void settleArmLatencies(const llvm::Target& backEnd, std::string_view cpu);

}  // namespace ingot
