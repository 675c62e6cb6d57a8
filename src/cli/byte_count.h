#pragma once

#include <cstdint>
#include <string_view>

namespace ingot::cli {

/// "49152", "48K", "48KiB", "2M" or "1G", all in powers of 1024. Anything else is a usage error that names the flag.
int64_t parseByteCount(std::string_view flag, std::string_view text);

}  // namespace ingot::cli
