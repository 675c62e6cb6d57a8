// The Fourier transform, and complex numbers. A complex64 tensor is a value whose uint64 elements hold the real part's
// bits in their lower half, so it can be reshaped and sliced like any other.
#include "import/axes.h"
#include "import/decompose/fourier.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

Expr partOf(const Expr& complex, int part) { return bitcast(DType::F32, cast(DType::U32, complex >> (32 * part))); }

Expr packed(const Expr& real, const Expr& imaginary) {
  const auto bits = [](const Expr& part) { return cast(DType::U64, bitcast(DType::U32, part)); };
  return bits(real) | bits(imaginary) << 32;
}

/// From [..., 2].
Value packComplex(GraphBuilder& builder, Value x) {
  const int last = x.rank() - 1;
  const Value numbers = builder.map(packed, builder.sliceAxis(x, last, 0, 1), builder.sliceAxis(x, last, 1, 1));
  return builder.reshape(numbers, withoutAxis(x.shape(), last));
}

/// The last two axes are cropped or padded to the given lengths, and the last keeps only its first half.
Results realFourier2d(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = op.floatInput(0);
  const Dims lengths = op.integers(1, 2);
  const int64_t height = lengths[0];
  const int64_t width = lengths[1];
  if (x.rank() < 2 || height < 1 || width < 1)
    invalid("{} cannot be transformed at lengths {}", toString(x.type()), toString(lengths));
  Shape shape(x.shape().begin(), x.shape().end() - 2);
  const int64_t images = elementCount(shape);
  const int64_t bins = width / 2 + 1;
  const Value padded = padAxis(builder, x, x.rank() - 2, 0, height - x.shape()[x.rank() - 2], Scalar());

  Value spectrum = transformLines(builder, builder.reshape(padded, {images * height, x.shape().back(), 1}),
                                  op::Fourier::Kind::Half, width);
  if (height > 1) {
    const auto swapped = [&](Value grid, int64_t a, int64_t b) {
      return builder.transpose(builder.reshape(grid, {images, a, b, 2}), {0, 2, 1, 3});
    };
    const Value columns = builder.reshape(swapped(spectrum, height, bins), {images * bins, height, 2});
    spectrum = swapped(transformLines(builder, columns, op::Fourier::Kind::Forward, height), bins, height);
  }
  shape.insert(shape.end(), {height, bins});
  return builder.reshape(packComplex(builder, spectrum), shape);
}

Value mapComplex(const Operation& op, Expr (*function)(const Expr& real, const Expr& imaginary)) {
  if (!op.encoding(0).complex) invalid("its input is not complex");
  // Parts that were only packed and reshaped are taken as they were.
  const Node* source = op.input(0).node;
  while (source->as<op::Reshape>()) source = source->operands[0].node;
  const auto* map = source->as<op::Map>();
  if (map && sameStructure(map->body, packed(Expr::argument(0, DType::F32), Expr::argument(1, DType::F32))))
    return op.builder.reshape(op.builder.map(function, source->operands[0], source->operands[1]), op.input(0).shape());
  return op.builder.map([&](const Expr& z) { return function(partOf(z, 0), partOf(z, 1)); }, op.input(0));
}

Results realPart(Operation& op) {
  return mapComplex(op, [](const Expr& real, const Expr& /*imaginary*/) { return real; });
}

Results imaginaryPart(Operation& op) {
  return mapComplex(op, [](const Expr& /*real*/, const Expr& imaginary) { return imaginary; });
}

Results magnitude(Operation& op) {
  return mapComplex(op,
                    [](const Expr& real, const Expr& imaginary) { return sqrt(real * real + imaginary * imaginary); });
}

}  // namespace

OperatorFamily complexOperators() {
  return {"Signals",
          {{"COMPLEX_ABS", magnitude}, {"IMAG", imaginaryPart}, {"REAL", realPart}, {"RFFT2D", realFourier2d}}};
}

}  // namespace ingot::tflite
