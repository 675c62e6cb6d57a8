#include "ingot/array.h"

#include "api/array_tensors.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {

Array convert(const Array& array, const std::string& dtype) try {
  if (array.dtype == dtype) return array;
  const Tensor from = asTensor(array);
  const Tensor to = from.converted(knownDtype(dtype));
  const int64_t checked = isFloat(from.dtype()) && isFloat(to.dtype()) ? 0 : from.elements();
  for (int64_t i = 0; i < checked; ++i) {
    if (from.at(i).real() != to.at(i).real()) invalid("{} cannot hold the value {}", dtype, toString(from.at(i)));
  }
  return toArray(to);
} catch (const std::exception&) {
  rethrowAsError();
}

std::string elementText(const Array& array, int64_t position) {
  const Tensor tensor = asTensor(array);
  if (position < 0 || position >= tensor.elements()) usageError("the array has no element {}", position);
  return toString(tensor.at(position));
}

}  // namespace ingot
