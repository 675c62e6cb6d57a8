#include "import/onnx/tensor_reader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "graph/tensor_buffer.h"
#include "import/bfloat16.h"
#include "import/onnx/wire.h"
#include "import/packed_integers.h"
#include "support/arithmetic.h"
#include "support/folding_budget.h"
#include "support/mapped_file.h"
#include "support/number.h"

namespace ingot::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors share the file's little-endian bytes");

struct KnownType {
  std::string_view name;
  std::optional<ElementType> type;
};

constexpr std::array<KnownType, 27> knownTypes = {{
    {"undefined"},
    {"float32", {{DType::F32, 32}}},
    {"uint8", {{DType::U8, 8}}},
    {"int8", {{DType::I8, 8}}},
    {"uint16", {{DType::U16, 16}}},
    {"int16", {{DType::I16, 16}}},
    {"int32", {{DType::I32, 32}}},
    {"int64", {{DType::I64, 64}}},
    {"string"},
    {"bool", {{DType::Bool, 8}}},
    {"float16", {{DType::F16, 16}}},
    {"float64", {{DType::F64, 64}}},
    {"uint32", {{DType::U32, 32}}},
    {"uint64", {{DType::U64, 64}}},
    {"complex64"},
    {"complex128"},
    {"bfloat16", {{DType::F32, 16}}},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", {{DType::U8, 4}}},
    {"int4", {{DType::I8, 4}}},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2", {{DType::U8, 2}}},
    {"int2", {{DType::I8, 2}}},
}};

struct DenseFields {
  Shape shape;
  int64_t code = 0;
  std::vector<std::string_view> chunks;  ///< Raw data, or floats, whose encoding is the same.
  Dims integers;
  bool external = false;
  std::map<std::string_view, std::string_view> properties;
};

std::pair<std::string_view, std::string_view> readProperty(Message message) {
  std::pair<std::string_view, std::string_view> property;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): property.first = readBytes(message); break;
      case delimited(2): property.second = readBytes(message); break;
      default: message.skip();
    }
  }
  return property;
}

std::string_view readFixed(Message& message, size_t size) {
  const char* start = message.data().data();
  message.skip();
  return {start, size};
}

DenseFields readDenseFields(Message message) {
  DenseFields fields;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(1):
      case delimited(1): appendIntegers(message, fields.shape); break;
      case varint(2): fields.code = message.get_int64(); break;
      case delimited(4):
      case delimited(9):
      case delimited(10): fields.chunks.push_back(readBytes(message)); break;
      case fixed32(4): fields.chunks.push_back(readFixed(message, 4)); break;
      case fixed64(10): fields.chunks.push_back(readFixed(message, 8)); break;
      case varint(5):
      case delimited(5):
      case varint(7):
      case delimited(7):
      case varint(11):
      case delimited(11): appendIntegers(message, fields.integers); break;
      case delimited(13): fields.properties.insert(readProperty(message.get_message())); break;
      case varint(14): fields.external = message.get_int64() == 1; break;
      default: message.skip();
    }
  }
  return fields;
}

SharedBytes embeddedData(const DenseFields& fields, DType dtype, const SharedBytes& model) {
  if (fields.chunks.size() == 1 && fields.integers.empty()) {
    return model.share(asBytes(fields.chunks[0]));
  }
  std::vector<std::byte> data;
  const auto append = [&](std::span<const std::byte> bytes) { data.insert(data.end(), bytes.begin(), bytes.end()); };
  for (const std::string_view chunk : fields.chunks) append(asBytes(chunk));
  for (const int64_t& value : fields.integers) append(std::as_bytes(std::span(&value, 1)).first(sizeOf(dtype)));
  FoldingBudget::spend(static_cast<double>(data.size()));
  return SharedBytes(std::move(data));
}

uint64_t sizeProperty(const std::map<std::string_view, std::string_view>& properties, std::string_view key,
                      uint64_t fallback) {
  if (!properties.contains(key)) return fallback;
  const std::string_view text = properties.at(key);
  const std::optional<uint64_t> value = numberIn<uint64_t>(text);
  if (!value) invalid("the external data's {} is '{}'", key, text);
  return *value;
}

/// `indices` holds either row-major positions or rows of coordinates.
Dims sparsePositions(const Tensor& indices, int64_t count, const Shape& shape) {
  const Shape extents = indices.type().rank() == 2 ? shape : Shape{elementCount(shape)};
  const Dims coordinates = indices.integers();
  if (coordinates.size() != count * extents.size())
    invalid("it has {} values but {} indices", count, coordinates.size());
  Dims positions(count, 0);
  for (size_t i = 0; i < coordinates.size(); ++i) {
    const int64_t extent = extents[i % extents.size()];
    if (coordinates[i] < 0 || coordinates[i] >= extent) invalid("its index {} is out of range", coordinates[i]);
    int64_t& position = positions[i / extents.size()];
    position = position * extent + coordinates[i];
  }
  return positions;
}

}  // namespace

ElementType elementTypeOfCode(int64_t code) {
  if (code <= 0) invalid("the element type is undefined");
  if (code >= knownTypes.size()) unsupported("element type {} is unknown", code);
  if (!knownTypes[code].type) unsupported("the element type {} is not supported", knownTypes[code].name);
  return *knownTypes[code].type;
}

std::string nameOfCode(int64_t code) {
  return code >= 0 && code < std::ssize(knownTypes) ? std::string(knownTypes[code].name) : fmt::format("type {}", code);
}

DType dtypeOfCode(int64_t code) {
  const ElementType type = elementTypeOfCode(code);
  if (type.bits < 8) unsupported("the element type {} is supported only for weights", knownTypes[code].name);
  return type.dtype;
}

int64_t codeOfDtype(DType dtype) {
  return std::ranges::find(knownTypes, nameOf(dtype), &KnownType::name) - knownTypes.begin();
}

StoredTensor TensorReader::read(const TensorProto& proto) {
  return withContext(proto.name.empty() ? "tensor" : fmt::format("tensor '{}'", proto.name), [&] {
    return refusingCorruption([&] { return proto.sparse ? readSparse(proto.message) : readDense(proto.message); });
  });
}

StoredTensor TensorReader::readDense(std::string_view bytes) {
  const DenseFields fields = readDenseFields(messageOf(bytes));
  const bool isBfloat16 = fields.code == bfloat16TypeCode;
  const auto [dtype, bits] = isBfloat16 ? ElementType{DType::U16, 16} : elementTypeOfCode(fields.code);
  const TensorType type{dtype, fields.shape};
  if (type.elements() > INT64_MAX / 64) invalid("its shape {} is too large", toString(type.shape));
  const int64_t size = ceilDiv(type.elements() * bits, 8);
  const SharedBytes data =
      fields.external ? readExternal(fields.properties, size) : embeddedData(fields, dtype, model_);
  if (data.size() != size) invalid("{} takes {} bytes, but its data has {}", toString(type), size, data.size());
  if (bits < 8) {
    const SharedBytes bytes = unpackIntegers(data, bits, isSignedInteger(dtype));
    return {Tensor(type, bytes.share(bytes.span().first(type.bytes()))), bits};
  }
  if (isBfloat16) return {widenBfloat16(Tensor(type, data)), bits};
  if (dtype == DType::Bool) return {Tensor({DType::U8, type.shape}, data).converted(DType::Bool), bits};
  return {Tensor(type, data), bits};
}

StoredTensor TensorReader::readSparse(std::string_view bytes) {
  StoredTensor values{};
  Tensor indices;
  Shape shape;
  for (Message message = messageOf(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case delimited(1): values = readDense(readBytes(message)); break;
      case delimited(2): indices = readDense(readBytes(message)).tensor; break;
      case varint(3):
      case delimited(3): appendIntegers(message, shape); break;
      default: message.skip();
    }
  }
  const TensorType type{values.tensor.dtype(), shape};
  const Dims positions = sparsePositions(indices, values.tensor.elements(), shape);
  const int size = sizeOf(type.dtype);
  TensorBuffer dense(type);
  for (size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(dense.address(positions[i]), values.tensor.data().data() + i * size, size);
  }
  return {std::move(dense).finish(), values.bits};
}

SharedBytes TensorReader::readExternal(const Properties& properties, int64_t expectedSize) {
  if (!properties.contains("location")) invalid("its external data has no location");
  const std::string_view location = properties.at("location");
  const SharedBytes& file = externalFile(location);
  const uint64_t offset = sizeProperty(properties, "offset", 0);
  const uint64_t length = sizeProperty(properties, "length", expectedSize);
  if (offset > file.size() || length > file.size() - offset) {
    invalid("its {} bytes at offset {} lie outside '{}', which has {}", length, offset, location, file.size());
  }
  return file.share(file.span().subspan(offset, length));
}

const SharedBytes& TensorReader::externalFile(std::string_view location) {
  if (folder_.empty()) unsupported("its data is in the file '{}', so the model must be given as a path", location);

  // Links are followed before the comparison, so they cannot lead out of the folder either. Only a path that exists in
  // full has all its links followed.
  const auto folder = std::filesystem::canonical(folder_);
  std::error_code error;
  auto file = std::filesystem::canonical(folder / location, error);
  if (error) file = (folder / location).lexically_normal();
  if (std::ranges::mismatch(folder, file).in1 != folder.end() || location.find('\0') != std::string_view::npos) {
    invalid("its external data '{}' is not inside the model's folder", location);
  }
  if (error) systemError("cannot read {}: {}", (folder / location).string(), error.message());
  if (const auto found = files_.find(file); found != files_.end()) return found->second;
  const SharedBytes& contents = files_[file] = mapFile(file);
  FoldingBudget::allowFor(std::ssize(contents.span()));
  return contents;
}

}  // namespace ingot::onnx
