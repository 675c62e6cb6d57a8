#pragma once

#include "support/bytes.h"

namespace ingot {

/// Gives each integer of 2 or 4 bits a byte. The first is in a byte's lowest bits.
SharedBytes unpackIntegers(const SharedBytes& packed, int bits, bool isSigned);

}  // namespace ingot
