#include "graph/tensor_buffer.h"

#include <algorithm>
#include <cstring>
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
  if (bytes_.empty()) return;
  set(0, value);
  for (size_t done = elementSize_; done < bytes_.size(); done *= 2) {
    std::memcpy(bytes_.data() + done, bytes_.data(), std::min(done, bytes_.size() - done));
  }
}

Tensor TensorBuffer::finish() && { return {std::move(type_), SharedBytes(std::move(bytes_))}; }

}  // namespace ingot
