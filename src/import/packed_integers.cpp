#include "import/packed_integers.h"

#include "support/folding_budget.h"

namespace ingot {

SharedBytes unpackIntegers(const SharedBytes& packed, int bits, bool isSigned) {
  FoldingBudget::spend(static_cast<double>(packed.size()) * 8 / bits);
  std::vector<std::byte> bytes;
  bytes.reserve(packed.size() * 8 / bits);
  for (const std::byte group : packed.span()) {
    for (int shift = 0; shift < 8; shift += bits) {
      const int field = static_cast<int>(group >> shift) & ((1 << bits) - 1);
      bytes.push_back(static_cast<std::byte>(isSigned && field >> (bits - 1) ? field - (1 << bits) : field));
    }
  }
  return SharedBytes(std::move(bytes));
}

}  // namespace ingot
