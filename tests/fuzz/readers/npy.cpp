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

}  // namespace

void npy(Input input) {
  if (arrayFormatOf(input) != ArrayFormat::Npz) return useArray(decodeNpy(input));
  const NpzArchive archive(input);
  for (size_t i = 0; i < archive.names().size(); ++i) useArray(archive.read(i, /*mostBytes=*/1 << 16));
}

}  // namespace ingot::fuzz
