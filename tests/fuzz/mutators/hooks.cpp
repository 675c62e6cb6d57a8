// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
#include <algorithm>

#include "fuzz/mutators/mutators.h"

namespace {

size_t mutate(std::string_view file, std::string_view donor, uint8_t* result, size_t room, unsigned seed) {
  ingot::fuzz::Dice dice(seed);
  std::optional<std::string> changed = mutateTflite(file, dice);
  if (!changed) changed = mutateOnnx(file, donor, dice);
  if (!changed || changed->size() > room) return 0;
  std::ranges::copy(*changed, result);
  return changed->size();
}

std::string_view textAt(const uint8_t* data, size_t size) { return {reinterpret_cast<const char*>(data), size}; }

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

/// The parsers must see damage too, so some of the changes are libFuzzer's own.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  const size_t changed = seed % 8 == 0 ? 0 : mutate(textAt(data, size), {}, data, room, seed);
  return changed > 0 ? changed : LLVMFuzzerMutate(data, size, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t firstSize, const uint8_t* second,
                                            size_t secondSize, uint8_t* result, size_t room, unsigned seed) {
  return mutate(textAt(first, firstSize), textAt(second, secondSize), result, room, seed);
}
// NOLINTEND(readability-identifier-naming)
