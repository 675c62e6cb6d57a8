// libFuzzer's entry, built once for each of the readers.
#include "fuzz/readers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  ingot::fuzz::tolerateRefusal(ingot::fuzz::INGOT_READER, std::as_bytes(std::span(data, size)));
  return 0;
}
