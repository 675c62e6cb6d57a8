#include "cli/byte_count.h"

#include <cctype>
#include <charconv>
#include <limits>
#include <string>

#include "support/error.h"

namespace ingot::cli {

int64_t parseByteCount(std::string_view flag, std::string_view text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  std::string unit(end, text.data() + text.size());
  for (char& c : unit) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  int shift = 0;
  for (const std::string prefix : {"", "K", "M", "G"}) {
    const bool matches = unit == prefix || unit == prefix + "B" || (shift > 0 && unit == prefix + "IB");
    if (matches && error == std::errc() && count >= 0 && count <= std::numeric_limits<int64_t>::max() >> shift) {
      return count << shift;
    }
    shift += 10;
  }
  usageError("{} takes a number of bytes, such as 49152 or 48K, not '{}'", flag, text);
}

}  // namespace ingot::cli
