#include "import/onnx/bounds.h"

#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot::onnx {

void checkTableSize(const Shape& shape) {
  constexpr int64_t maxTableElements = int64_t{1} << 24;
  if (elementCount(shape) > maxTableElements) {
    overLimit("it needs a table of shape {}, which has more than {} elements", toString(shape), maxTableElements);
  }
  FoldingBudget::spend(static_cast<double>(elementCount(shape)));
}

void checkMagnitudes(const Dims& dims, std::string_view what, int64_t lowest) {
  for (const int64_t value : dims) {
    if (value < lowest || value > INT32_MAX) invalid("{} cannot be {}", what, toString(dims));
  }
}

}  // namespace ingot::onnx
