#include "kernels/conv/optimizer_hints.h"

namespace ingot {

Val pinned(Val x) {
  const Target& target = x.builder->target();
  const bool fitsRegister = x.type.pointer || x.dtype() == target.indexType || target.hasFloatUnit(x.dtype());
  return target.core().inOrder && fitsRegister && (x.lanes() <= target.lanes(x.dtype()) || target.lanes(x.dtype()) == 1)
             ? x.builder->opaque(x)
             : x;
}

Val shiftedExactly(Val x, int places) {
  if (places > 0) x.builder->assume(equal(x & ((1 << places) - 1), 0));
  return x >> places;
}

}  // namespace ingot
