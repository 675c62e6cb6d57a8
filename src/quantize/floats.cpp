#include "quantize/floats.h"

#include <algorithm>
#include <cstring>

namespace ingot::quantizer {

std::vector<float> floatsOf(const Tensor& tensor) {
  std::vector<float> values(tensor.elements());
  const std::byte* bytes = tensor.data().data();
  const auto copyAs = [&](auto element) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&element, bytes + i * sizeof element, sizeof element);
      values[i] = element;
    }
  };
  switch (tensor.dtype()) {
    case DType::F32: copyAs(float{}); break;
    case DType::I8: copyAs(int8_t{}); break;
    case DType::I16: copyAs(int16_t{}); break;
    default: std::ranges::copy(tensor.reals(), values.begin());
  }
  return values;
}

}  // namespace ingot::quantizer
