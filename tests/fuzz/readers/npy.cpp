#include "api/array_stream.h"
#include "fuzz/readers.h"
#include "ingot/array.h"
#include "support/error.h"

namespace ingot::fuzz {
namespace {

void useArray(const Array& array) {
  try {
    const Array again = decodeNpy(encodeNpy(array));
    ensure(again.dtype == array.dtype && again.shape == array.shape && again.data == array.data,
           "it reads back as another array");
  } catch (const Error& error) {
    internalError(error.what());
  }
  if (!array.data.empty()) elementText(array, 0);
  convert(array, "int32");
}

/// As calibration samples are read.
void useStream(ByteStream bytes) try {
  NpyStream stream(std::move(bytes));
  for (int64_t i = 0; i < std::min<int64_t>(stream.type().elements(), 1 << 12); ++i) stream.next({});
  stream.finish();
} catch (const Error& error) {
  if (error.kind() == Error::Kind::Internal) throw;
}

}  // namespace

void npy(Input input) {
  useStream(streamOf(ByteSource::of(input)));
  if (arrayFormatOf(input) != ArrayFormat::Npz) return useArray(decodeNpy(input));
  const NpzArchive archive(input);
  for (size_t i = 0; i < archive.names().size(); ++i) useArray(archive.read(i, /*mostBytes=*/1 << 16));
}

}  // namespace ingot::fuzz
