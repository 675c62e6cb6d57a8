#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "graph/interpreter.h"
#include "graph/reference/reference.h"
#include "graph/reference/walk.h"
#include "graph/tensor_buffer.h"
#include "support/arithmetic.h"

namespace ingot::reference {
namespace {

class Accumulator {
 public:
  Accumulator(Combiner combiner, DType dtype)
      : op_(scalarOpOf(combiner)), dtype_(dtype), total_(identityOf(combiner, isFloat(dtype) ? DType::F64 : dtype)) {}

  void add(Scalar element) { total_ = evaluate(op_, std::array{total_, element.to(dtype_).to(total_.dtype())}); }
  Scalar total() const { return total_; }

 private:
  ScalarOp op_;
  DType dtype_;
  Scalar total_;
};

/// Combines the elements x[start + i . strides] for every i in `box`.
Scalar combine(Accumulator accumulator, const Tensor& x, const Shape& box, const Dims& strides, int64_t start) {
  Walk walk(box, strides, start);
  for (int64_t left = elementCount(box); left > 0; --left, walk.next()) accumulator.add(x.at(walk.offset()));
  return accumulator.total();
}

/// The elements along an axis, for one choice of the other indices.
struct Line {
  int64_t start;
  int64_t stride;

  int64_t operator[](int64_t i) const { return start + i * stride; }
};

Line lineOf(const Shape& shape, int axis, int64_t number) {
  const int64_t stride = extentOf(shape, axis + 1, shape.size());
  return {number / stride * stride * shape[axis] + number % stride, stride};
}

int64_t countLines(const Tensor& x, int axis) { return x.elements() / x.shape()[axis]; }

Tensor changeLines(const Tensor& x, int axis, const std::function<void(std::vector<double>&)>& change) {
  TensorBuffer result(x.type());
  std::vector<double> values(x.shape()[axis]);
  for (int64_t number = 0, lines = countLines(x, axis); number < lines; ++number) {
    const Line line = lineOf(x.shape(), axis, number);
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = x.at(line[i]).real();
    change(values);
    for (int64_t i = 0; i < std::ssize(values); ++i) result.set(line[i], Scalar::ofReal(x.dtype(), values[i]));
  }
  return std::move(result).finish();
}

/// NaN is the largest value.
bool ranksBelow(Scalar a, Scalar b) {
  if (std::isnan(b.real())) return !std::isnan(a.real());
  return evaluate(ScalarOp::Less, std::array{a, b}).bits() != 0;
}

}  // namespace

Tensor reduce(const Tensor& x, const op::Reduce& reduce, const Shape& shape) {
  const Dims strides = denseStrides(x.shape());
  Shape box(shape.size(), 1);
  for (int64_t axis : reduce.axes) box[axis] = x.shape()[axis];
  Walk corner(shape, strides);
  return Tensor::generate({reduce.accumulator, shape}, [&](int64_t) {
    const Scalar total = combine({reduce.combiner, reduce.accumulator}, x, box, strides, corner.offset());
    corner.next();
    return total;
  });
}

Tensor reduceWindow(const Tensor& x, const op::ReduceWindow& reduce, const Shape& shape) {
  const Dims dense = denseStrides(x.shape());
  Walk output(shape, Dims(shape.size(), 0));
  Shape box(shape.size());
  Dims strides(shape.size());
  return Tensor::generate({reduce.accumulator, shape}, [&](int64_t) {
    int64_t start = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const WindowAxis& window = reduce.window[axis];
      const int64_t origin = output.index()[axis] * window.stride - window.before;
      const int64_t first = std::max<int64_t>(ceilDiv(-origin, window.dilation), 0);
      const int64_t end = std::min(ceilDiv(x.shape()[axis] - origin, window.dilation), window.size);
      box[axis] = std::max<int64_t>(end - first, 0);
      strides[axis] = box[axis] > 1 ? dense[axis] * window.dilation : 0;
      if (box[axis] > 0) start += (origin + first * window.dilation) * dense[axis];
    }
    output.next();
    return combine({reduce.combiner, reduce.accumulator}, x, box, strides, start);
  });
}

Tensor cumulate(const Tensor& x, const op::Cumulate& cumulate) {
  TensorBuffer result(x.type());
  for (int64_t number = 0, lines = countLines(x, cumulate.axis); number < lines; ++number) {
    const Line line = lineOf(x.shape(), cumulate.axis, number);
    Accumulator accumulator(cumulate.combiner, x.dtype());
    for (int64_t i = 0; i < x.shape()[cumulate.axis]; ++i) {
      accumulator.add(x.at(line[i]));
      result.set(line[i], accumulator.total());
    }
  }
  return std::move(result).finish();
}

std::vector<Tensor> topK(const Tensor& x, const op::TopK& topK, const Shape& shape) {
  TensorBuffer values({x.dtype(), shape});
  TensorBuffer indices({DType::I32, shape});
  std::vector<int64_t> order(x.shape()[topK.axis]);
  for (int64_t number = 0, lines = countLines(x, topK.axis); number < lines; ++number) {
    const Line from = lineOf(x.shape(), topK.axis, number);
    const Line to = lineOf(shape, topK.axis, number);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      if (ranksBelow(x.at(from[a]), x.at(from[b]))) return !topK.largest;
      return ranksBelow(x.at(from[b]), x.at(from[a])) ? topK.largest : a < b;
    });
    for (int64_t i = 0; i < topK.k; ++i) {
      values.set(to[i], x.at(from[order[i]]));
      indices.set(to[i], Scalar::ofInteger(DType::I32, order[i]));
    }
  }
  return {std::move(values).finish(), std::move(indices).finish()};
}

Tensor softmax(const Tensor& x, const op::Softmax& softmax) {
  return changeLines(x, softmax.axis, [&](std::vector<double>& line) {
    const double largest = *std::ranges::max_element(line);
    double sum = 0;
    for (double value : line) sum += std::exp(value - largest);
    for (double& value : line)
      value = softmax.logarithm ? value - largest - std::log(sum) : std::exp(value - largest) / sum;
  });
}

Tensor normalize(const Tensor& x, const op::Normalize& normalize) {
  return changeLines(x, normalize.axis, [&](std::vector<double>& line) {
    const auto count = static_cast<double>(line.size());
    const double mean = normalize.centered ? std::accumulate(line.begin(), line.end(), 0.0) / count : 0;
    for (double& value : line) value -= mean;
    const double variance = std::inner_product(line.begin(), line.end(), line.begin(), 0.0) / count;
    for (double& value : line) value /= std::sqrt(variance + normalize.epsilon);
  });
}

}  // namespace ingot::reference
