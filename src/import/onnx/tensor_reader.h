#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "graph/tensor.h"
#include "import/onnx/model.h"
#include "support/bytes.h"

namespace ingot::onnx {

// Values of `TensorProto.DataType`.
constexpr int64_t stringTypeCode = 8;
constexpr int64_t bfloat16TypeCode = 16;

/// For a value of `TensorProto.DataType`. Bfloat16 gives float32. Refuses the other types that have no `DType`.
DType dtypeOfCode(int64_t code);
int64_t codeOfDtype(DType dtype);
/// Of any type.
std::string nameOfCode(int64_t code);

/// A type of any number of bits, held in the narrowest `DType` that can.
struct ElementType {
  DType dtype;
  int bits;
};

/// Like `dtypeOfCode`, but also takes integers of 2 and 4 bits.
ElementType elementTypeOfCode(int64_t code);

struct StoredTensor {
  Tensor tensor;
  int bits;  ///< Of an element in the file.
};

/// Decodes tensors, sharing the model's or an external file's bytes where it can.
class TensorReader {
 public:
  TensorReader(SharedBytes model, std::filesystem::path folder)
      : model_(std::move(model)), folder_(std::move(folder)) {}

  StoredTensor read(const TensorProto& proto);
  const std::map<std::filesystem::path, SharedBytes>& externalFiles() const { return files_; }

 private:
  using Properties = std::map<std::string_view, std::string_view>;

  StoredTensor readDense(std::string_view bytes);
  StoredTensor readSparse(std::string_view bytes);
  SharedBytes readExternal(const Properties& properties, int64_t expectedSize);
  const SharedBytes& externalFile(std::string_view location);

  SharedBytes model_;
  std::filesystem::path folder_;
  std::map<std::filesystem::path, SharedBytes> files_;
};

}  // namespace ingot::onnx
