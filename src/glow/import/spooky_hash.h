#pragma once

#include <cstdint>
#include <string_view>

namespace ingot::glow {

/// Bob Jenkins's SpookyHash V2 in 64 bits, with the seed 0, of at least 192 bytes. Shorter texts have another method.
uint64_t spookyHash(std::string_view text);

}  // namespace ingot::glow
