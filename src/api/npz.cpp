// A zip archive is its members, each behind a local header, then a directory of them, then an end record. Sizes and
// offsets that need more than 32 bits move to "zip64" records. All numbers are little endian.
#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

#include "ingot/array.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

using Bytes = std::span<const std::byte>;

constexpr uint32_t localSignature = 0x04034b50;
constexpr uint32_t entrySignature = 0x02014b50;
constexpr uint32_t endSignature = 0x06054b50;
constexpr uint32_t end64Signature = 0x06064b50;
constexpr uint32_t locator64Signature = 0x07064b50;

[[noreturn]] void damaged() { invalid("the .npz archive is damaged or cut short"); }

Bytes partOf(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) damaged();
  return bytes.subspan(offset, size);
}

uint64_t numberAt(Bytes bytes, uint64_t offset, int size) {
  const Bytes digits = partOf(bytes, offset, size);
  uint64_t number = 0;
  for (int i = size; i-- > 0;) number = number << 8 | std::to_integer<uint64_t>(digits[i]);
  return number;
}

/// From a record's signature to the end of the bytes.
Bytes recordAt(Bytes bytes, uint64_t offset, uint32_t signature) {
  if (numberAt(bytes, offset, 4) != signature) damaged();
  return bytes.subspan(offset);
}

/// A comment may follow the end record, and the locator of a zip64 end record may precede it.
Bytes zipDirectory(Bytes file) {
  constexpr size_t endBytes = 22;
  constexpr size_t locatorBytes = 20;
  constexpr size_t longestComment = 0xFFFF;
  for (size_t tail = endBytes; tail <= std::min(file.size(), endBytes + longestComment); ++tail) {
    const Bytes end = file.last(tail);
    if (numberAt(end, 0, 4) != endSignature || numberAt(end, 20, 2) != tail - endBytes) continue;
    const Bytes locator = file.last(std::min(file.size(), tail + locatorBytes));
    if (numberAt(locator, 0, 4) != locator64Signature) return partOf(file, numberAt(end, 16, 4), numberAt(end, 12, 4));
    const Bytes end64 = recordAt(file, numberAt(locator, 8, 8), end64Signature);
    return partOf(file, numberAt(end64, 48, 8), numberAt(end64, 40, 8));
  }
  damaged();
}

struct ZipEntry {
  std::string_view name;
  bool encrypted = false;
  uint64_t method = 0;
  uint64_t checksum = 0;
  uint64_t size = 0;
  uint64_t packedSize = 0;
  uint64_t offset = 0;  ///< Of the local header.
  uint64_t length = 0;  ///< Of this entry.
};

Bytes zip64Field(Bytes extras) {
  for (;;) {
    const Bytes field = partOf(extras, 4, numberAt(extras, 2, 2));
    if (numberAt(extras, 0, 2) == 1) return field;
    extras = extras.subspan(4 + field.size());
  }
}

ZipEntry readZipEntry(Bytes directory) {
  constexpr uint64_t fixedBytes = 46;
  const Bytes record = recordAt(directory, 0, entrySignature);
  const Bytes name = partOf(record, fixedBytes, numberAt(record, 28, 2));
  const Bytes extras = partOf(record, fixedBytes + name.size(), numberAt(record, 30, 2));
  const Bytes comment = partOf(record, fixedBytes + name.size() + extras.size(), numberAt(record, 32, 2));
  ZipEntry entry{.name = asText(name),
                 .encrypted = (numberAt(record, 8, 2) & 1) != 0,
                 .method = numberAt(record, 10, 2),
                 .checksum = numberAt(record, 16, 4),
                 .size = numberAt(record, 24, 4),
                 .packedSize = numberAt(record, 20, 4),
                 .offset = numberAt(record, 42, 4),
                 .length = fixedBytes + name.size() + extras.size() + comment.size()};
  int widened = 0;
  for (uint64_t* number : {&entry.size, &entry.packedSize, &entry.offset}) {
    if (*number == std::numeric_limits<uint32_t>::max()) *number = numberAt(zip64Field(extras), 8 * widened++, 8);
  }
  return entry;
}

std::vector<std::byte> inflated(Bytes packed, uint64_t size) {
  constexpr uint64_t bestDeflateRatio = 1032;
  if (size == 0 || size / bestDeflateRatio > packed.size()) damaged();
  std::vector<std::byte> bytes(size);
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .next_out = reinterpret_cast<Bytef*>(bytes.data())};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  int status = Z_OK;
  while (status == Z_OK) {
    constexpr uint64_t mostAtOnce = std::numeric_limits<uInt>::max();
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, mostAtOnce);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, mostAtOnce);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool whole = status == Z_STREAM_END && stream.total_out == size;
  inflateEnd(&stream);
  if (!whole) damaged();
  return bytes;
}

}  // namespace

NpzArchive::NpzArchive(Bytes file) : file_(file) {
  constexpr std::string_view extension = ".npy";
  for (Bytes rest = zipDirectory(file); !rest.empty();) {
    ZipEntry entry = readZipEntry(rest);
    if (entry.name.ends_with(extension)) entry.name.remove_suffix(extension.size());
    names_.emplace_back(entry.name);
    entries_.push_back(rest);
    rest = rest.subspan(entry.length);
  }
}

Array NpzArchive::read(size_t member, int64_t mostBytes) const try {
  if (member >= entries_.size()) usageError("the .npz archive has no member {}", member);
  const ZipEntry entry = readZipEntry(entries_[member]);
  if (entry.encrypted) unsupported("it is encrypted");
  if (entry.method != 0 && entry.method != Z_DEFLATED) {
    unsupported("it is compressed by zip method {}, where NumPy stores or deflates", entry.method);
  }
  if (std::cmp_greater(entry.size, mostBytes)) {
    invalid("it would unpack to {} bytes, where at most {} are expected", entry.size, mostBytes);
  }

  const Bytes local = recordAt(file_, entry.offset, localSignature);
  Bytes contents = partOf(local, 30 + numberAt(local, 26, 2) + numberAt(local, 28, 2), entry.packedSize);
  std::vector<std::byte> unpacked;
  if (entry.method == Z_DEFLATED) contents = unpacked = inflated(contents, entry.size);
  if (contents.size() != entry.size) damaged();
  if (crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size()) != entry.checksum) damaged();
  return decodeNpy(contents);
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
