#include "api/array_tensors.h"

#include "support/error.h"

namespace ingot {

DType knownDtype(const std::string& name) {
  const std::optional<DType> dtype = dtypeNamed(name);
  if (!dtype) unsupported("there is no element type '{}'", name);
  return *dtype;
}

Tensor asTensor(const Array& array) {
  return {{knownDtype(array.dtype), array.shape}, SharedBytes(nullptr, array.data)};
}

std::vector<Tensor> asTensors(const std::vector<Array>& arrays) {
  std::vector<Tensor> tensors;
  for (const Array& array : arrays) tensors.push_back(asTensor(array));
  return tensors;
}

Array toArray(const Tensor& tensor) {
  const auto bytes = tensor.data().span();
  return {std::string(nameOf(tensor.dtype())), tensor.shape(), {bytes.begin(), bytes.end()}};
}

}  // namespace ingot
