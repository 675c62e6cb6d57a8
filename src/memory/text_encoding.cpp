#include "memory/text_encoding.h"

#include <cstdint>

#include <iconv.h>

#include "support/error.h"

namespace ingot::memory {

std::optional<std::string> recode(std::string_view text, const char* from, const char* to) {
  std::string source(text);
  std::string result(4 * text.size(), '\0');
  const iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) systemError("this system cannot convert {} to {}", from, to);
  char* in = source.data();
  char* out = result.data();
  size_t inLeft = source.size();
  size_t outLeft = result.size();
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  if (inLeft > 0) return std::nullopt;
  result.resize(result.size() - outLeft);
  return result;
}

}  // namespace ingot::memory
