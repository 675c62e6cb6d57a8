// A .npy file is a magic string, a version, a header's length, the header (a Python dictionary), and the elements.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "api/array_stream.h"
#include "api/array_tensors.h"
#include "ingot/array.h"
#include "support/arithmetic.h"
#include "support/byte_order.h"
#include "support/error.h"
#include "support/guard.h"
#include "support/limits.h"

namespace ingot {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char hostOrder = hostIsBigEndian ? '>' : '<';

/// Such as "f4".
std::string typeCode(DType dtype) { return fmt::format("{}{}", nameOf(dtype).front(), sizeOf(dtype)); }

std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

/// The rest of the header, from the key's value on.
std::string_view valueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(fmt::format("'{}'", key)));
  if (colon == std::string_view::npos) invalid("the .npy header lacks '{}'", key);
  return trimmed(header.substr(colon + 1));
}

std::string_view enclosed(std::string_view text, char open, char close) {
  const size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos) {
    unsupported("the .npy header does not describe a plain array of numbers");
  }
  return text.substr(1, end - 1);
}

DType dtypeOf(std::string_view descriptor) {
  for (int i = 0; i <= static_cast<int>(DType::F64) && !descriptor.empty(); ++i) {
    if (descriptor.substr(1) == typeCode(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  unsupported("the .npy element type '{}' is not supported", descriptor);
}

Shape shapeOf(std::string_view list) {
  Shape shape;
  while (!(list = trimmed(list)).empty()) {
    const auto [end, error] = std::from_chars(list.data(), list.data() + list.size(), shape.emplace_back());
    if (error != std::errc()) invalid("the .npy header's shape is not a list of integers");
    list = trimmed(list.substr(end - list.data()));
    if (list.starts_with(',')) list.remove_prefix(1);
  }
  return shape;
}

struct NpyHeader {
  TensorType type;
  bool swapsBytes = false;
  bool isColumnMajor = false;
};

/// The magic string, the version and the longer of the two forms of the header's length.
constexpr size_t npyPrefixBytes = magic.size() + 6;

/// Takes the prefix off the front of the file, and gives the length of the header that follows.
size_t takePrefix(std::string_view& file) {
  if (!file.starts_with(magic)) invalid("this is not a .npy file");
  if (file.size() < npyPrefixBytes) invalid("the .npy header is cut short");
  const size_t lengthBytes = file[magic.size()] == 1 ? 2 : 4;
  file.remove_prefix(magic.size() + 2);
  size_t length = 0;
  for (size_t i = lengthBytes; i-- > 0;) length = length << 8 | static_cast<unsigned char>(file[i]);
  file.remove_prefix(lengthBytes);
  return length;
}

/// Takes the header off the front of the file.
NpyHeader takeHeader(std::string_view& file) {
  const size_t length = takePrefix(file);
  if (length > file.size()) invalid("the .npy header is cut short");
  const std::string_view header = file.substr(0, length);
  file.remove_prefix(length);
  const std::string_view descriptor = enclosed(valueOf(header, "descr"), '\'', '\'');
  return {{dtypeOf(descriptor), shapeOf(enclosed(valueOf(header, "shape"), '(', ')'))},
          descriptor[0] == (hostIsBigEndian ? '<' : '>'),
          valueOf(header, "fortran_order").starts_with("True")};
}

Array arrayOfStored(const TensorType& type, std::vector<std::byte> data, bool swapsBytes) {
  if (swapsBytes) swapByteOrder(data, sizeOf(type.dtype));
  if (type.dtype == DType::Bool) {
    for (std::byte& element : data) element = static_cast<std::byte>(element != std::byte{0});
  }
  return {std::string(nameOf(type.dtype)), type.shape, std::move(data)};
}

Tensor fromColumnMajor(const Tensor& stored) {
  const Shape& shape = stored.shape();
  return Tensor::generate(stored.type(), [&](int64_t position) {
    int64_t source = 0;
    for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
      source = source * shape[axis] + position % shape[axis];
    }
    return stored.at(source);
  });
}

}  // namespace

ArrayFormat arrayFormatOf(std::span<const std::byte> file) {
  const std::string_view text = asText(file);
  if (text.starts_with(magic)) return ArrayFormat::Npy;
  // A zip archive starts with its first member or, if it has none, with its end record.
  return text.starts_with("PK\3\4") || text.starts_with("PK\5\6") ? ArrayFormat::Npz : ArrayFormat::Raw;
}

Array decodeNpy(std::span<const std::byte> file) try {
  std::string_view rest = asText(file);
  const auto [type, swapsBytes, isColumnMajor] = takeHeader(rest);
  const int size = sizeOf(type.dtype);
  if (rest.size() % size != 0 || rest.size() / size != type.elements()) {
    invalid("the .npy file has {} bytes of data, which is not the size of {}", rest.size(), toString(type));
  }

  Array array = arrayOfStored(type, {file.end() - rest.size(), file.end()}, swapsBytes);
  return isColumnMajor ? toArray(fromColumnMajor(asTensor(array))) : array;
} catch (const std::exception&) {
  rethrowAsError();
}

NpyStream::NpyStream(ByteStream bytes) : bytes_(std::move(bytes)) {
  std::vector<std::byte> start(npyPrefixBytes);
  start.resize(bytes_(start));
  std::string_view text = asText(start);
  const size_t length = takePrefix(text);
  if (length > limits::npyHeaderBytes) overLimit("the .npy header has more than {} bytes", limits::npyHeaderBytes);
  start.resize(npyPrefixBytes + std::max(length, text.size()) - text.size());
  fill(std::span(start).subspan(npyPrefixBytes));
  const NpyHeader header = takeHeader(text = asText(start));
  type_ = header.type;
  swapsBytes_ = header.swapsBytes;
  if (!header.isColumnMajor) return;

  // Every row is spread over the whole file.
  if (type_.elements() > limits::columnMajorElements)
    overLimit("the array is in Fortran order, and too large to be turned; save it with numpy.ascontiguousarray");
  const Tensor turned = fromColumnMajor(asTensor(next(type_.shape)));
  finish();
  swapsBytes_ = false;
  bytes_ = [turned, stream = streamOf(ByteSource::of(turned.data().span()))](std::span<std::byte> to) {
    return stream(to);
  };
}

void NpyStream::fill(std::span<std::byte> to) {
  if (bytes_(to) != to.size()) invalid("the .npy file is cut short");
}

Array NpyStream::next(const Shape& shape) {
  const TensorType type{type_.dtype, shape};
  std::vector<std::byte> data(type.bytes());
  fill(data);
  return arrayOfStored(type, std::move(data), swapsBytes_);
}

void NpyStream::finish() {
  if (std::byte extra{}; bytes_({&extra, 1}) > 0) invalid("the .npy file has more data than {}", toString(type_));
}

std::vector<std::byte> encodeNpy(const Array& array) try {
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{})}}", hostOrder,
                  typeCode(asTensor(array).dtype()), fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  const size_t prefix = magic.size() + 4;
  header.resize(roundUp(prefix + header.size() + 1, 64) - prefix, ' ');
  header.back() = '\n';
  const char versionAndLength[] = {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  const std::string text = std::string(magic).append(versionAndLength, 4) + header;

  const auto bytes = asBytes(text);
  std::vector<std::byte> file(bytes.begin(), bytes.end());
  file.insert(file.end(), array.data.begin(), array.data.end());
  return file;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
