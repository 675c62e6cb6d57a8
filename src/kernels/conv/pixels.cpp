#include "kernels/conv/pixels.h"

namespace ingot {

bool isEvenlySpaced(const Layout& image, int64_t width) {
  return !image.ring && (width == 1 || image.strides[0] == width * image.strides[1]);
}

Vals PixelSpan::addressesIn(const Operand& image) const {
  Vals addresses;
  if (wrapsAt == 0 || isEvenlySpaced(image.layout, wrapsAt)) {
    const int64_t stride = image.layout.strides[wrapsAt == 1 ? 0 : 1];
    const Val first = image.at({row}) + column * stride;
    for (int i = 0; i < count; ++i) addresses.push_back(first + i * stride);
  } else {
    for (int i = 0; i < count; ++i) {
      addresses.push_back(image.at({row + quotient(column + i, wrapsAt), remainder(column + i, wrapsAt)}));
    }
  }
  return addresses;
}

}  // namespace ingot
