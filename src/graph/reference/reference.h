// The interpreter's implementation of each primitive that has no body. `shape` is the result's, and is never empty.
// Epilogues are left to the caller.
#pragma once

#include <span>
#include <vector>

#include "graph/ops.h"

namespace ingot::reference {

Tensor iota(const op::Iota& iota);
Tensor transpose(const Tensor& x, const Dims& permutation);
Tensor slice(const Tensor& x, const op::Slice& slice);
/// By NumPy's rule.
Tensor broadcast(const Tensor& x, const Shape& shape);
Tensor pad(const Tensor& x, const op::Pad& pad, const Shape& shape);
Tensor concat(std::span<const Tensor> parts, int axis, const Shape& shape);
/// These give zeros for what is unspecified.
Tensor mask(const Tensor& x, const Tensor& length, const op::Mask& mask);
Tensor append(std::span<const Tensor> operands, int axis);
std::vector<Tensor> slide(std::span<const Tensor> operands, const op::Slide& slide);
Tensor gather(const Tensor& data, const Tensor& indices, const op::Gather& gather, const Shape& shape);
Tensor scatter(std::span<const Tensor> operands, const op::Scatter& scatter);
Tensor trees(const Tensor& x, const Forest& forest, const Shape& shape);

// Floats are summed in float64 and rounded once.
Tensor reduce(const Tensor& x, const op::Reduce& reduce, const Shape& shape);
Tensor reduceWindow(const Tensor& x, const op::ReduceWindow& reduce, const Shape& shape);
Tensor cumulate(const Tensor& x, const op::Cumulate& cumulate);
std::vector<Tensor> topK(const Tensor& x, const op::TopK& topK, const Shape& shape);
Tensor softmax(const Tensor& x, const op::Softmax& softmax);
Tensor normalize(const Tensor& x, const op::Normalize& normalize);
Tensor fourier(std::span<const Tensor> operands, const op::Fourier& fourier, const TensorType& type);
Tensor conv(const Tensor& x, const Tensor& filter, const op::Conv& conv, const Shape& shape);
Tensor matmul(const Tensor& a, const Tensor& filter, const Product& product, const Shape& shape);

}  // namespace ingot::reference
