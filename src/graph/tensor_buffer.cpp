#include "graph/tensor_buffer.h"

#include <utility>

#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot {

TensorBuffer::TensorBuffer(TensorType type) : type_(std::move(type)), elementSize_(sizeOf(type_.dtype)) {
  if (type_.bytes() > limits::computedTensorBytes) {
    overLimit("{} is too large to compute while compiling: the limit is {} GiB", toString(type_),
              limits::computedTensorBytes >> 30);
  }
  FoldingBudget::spend(stepsFor(type_));
  bytes_.resize(type_.bytes());
}

TensorBuffer::TensorBuffer(const Tensor& contents)
    : type_(contents.type()),
      elementSize_(sizeOf(type_.dtype)),
      bytes_(contents.data().span().begin(), contents.data().span().end()) {}

void TensorBuffer::fill(Scalar value) {
  for (int64_t position = 0, count = type_.elements(); position < count; ++position) set(position, value);
}

Tensor TensorBuffer::finish() && { return {std::move(type_), SharedBytes(std::move(bytes_))}; }

}  // namespace ingot
