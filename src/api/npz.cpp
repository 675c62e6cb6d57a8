#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include <minizip/unzip.h>

#include "api/array_stream.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

void requireIntact(bool holds) {
  if (!holds) invalid("the .npz archive is damaged or cut short");
}

/// minizip, on a source of bytes. It starts at the first member.
class ZipReader {
 public:
  explicit ZipReader(ByteSource file) : file_(std::move(file)) {
    zlib_filefunc64_def access{
        .zopen64_file = [](void* self, const void*, int) { return self; },
        .zread_file = read,
        .ztell64_file = [](void* self, void*) { return static_cast<ZipReader*>(self)->position_; },
        .zseek64_file = seek,
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this};
    archive_.reset(unzOpen2_64("", &access));
    requireIntact(archive_ != nullptr);
  }

  unzFile archive() const { return archive_.get(); }

  unz_file_info64 describeMember(std::span<char> name = {}) const {
    unz_file_info64 info{};
    requireIntact(unzGetCurrentFileInfo64(archive(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0) ==
                  UNZ_OK);
    return info;
  }

  /// Debian 12's minizip overlooks the numbers in a member's zip64 field, which NumPy uses from 2 GiB on. So it is
  /// shown them in the places of the member's entry that have 32 bits.
  void narrowMember() {
    const auto numberAt = [&](size_t at, int bytes) {
      uint64_t number = 0;
      while (bytes-- > 0) number = number << 8 | std::to_integer<uint64_t>(byteAt(at + bytes));
      return number;
    };
    const size_t entry = unzGetOffset64(archive());
    size_t field = entry + 46 + describeMember().size_filename;
    for (size_t taken = 0; const size_t place : {entry + 24, entry + 20, entry + 42}) {
      if (numberAt(place, 4) != UINT32_MAX) continue;
      while (numberAt(field, 2) != 1) field += 4 + numberAt(field + 2, 2);
      const size_t wide = field + 4 + 8 * taken++;
      if (numberAt(wide, 8) >= UINT32_MAX) unsupported("it lies beyond 4 GiB; save it as an .npy file");
      for (size_t i = 0; i < 4; ++i) shownInstead_[place + i] = byteAt(wide + i);
    }
    requireIntact(unzSetOffset64(archive(), entry) == UNZ_OK);
  }

 private:
  std::byte byteAt(uint64_t position) const {
    requireIntact(position < file_.size);
    std::byte byte{};
    file_.read(position, {&byte, 1});
    return byte;
  }

  /// No exception may pass through minizip, which takes a short read for damage.
  static uLong read(void* reader, void* /*stream*/, void* to, uLong wanted) try {
    ZipReader& self = *static_cast<ZipReader*>(reader);
    const size_t count = std::min<ZPOS64_T>(wanted, self.file_.size - self.position_);
    self.file_.read(self.position_, {static_cast<std::byte*>(to), count});
    for (const auto& [place, byte] : self.shownInstead_) {
      if (place - self.position_ < count) static_cast<std::byte*>(to)[place - self.position_] = byte;
    }
    self.position_ += count;
    return count;
  } catch (const Error&) {
    return 0;
  }

  static long seek(void* reader, void* /*stream*/, ZPOS64_T offset, int origin) {
    ZipReader& self = *static_cast<ZipReader*>(reader);
    if (origin != ZLIB_FILEFUNC_SEEK_SET) offset += origin == ZLIB_FILEFUNC_SEEK_END ? self.file_.size : self.position_;
    if (offset > self.file_.size) return -1;
    self.position_ = offset;
    return 0;
  }

  ByteSource file_;
  ZPOS64_T position_ = 0;
  std::map<ZPOS64_T, std::byte> shownInstead_;
  std::unique_ptr<void, decltype(&unzClose)> archive_{nullptr, unzClose};
};

}  // namespace

std::vector<std::string> npzNames(const ByteSource& archive) {
  // minizip cannot open an archive without members, which is only its end record.
  std::array<std::byte, 4> start{};
  if (archive.size == 22 && streamOf(archive)(start) > 0 && std::memcmp(start.data(), "PK\5\6", 4) == 0) return {};
  const ZipReader zip(archive);
  std::vector<std::string> names;
  for (int status = UNZ_OK; status != UNZ_END_OF_LIST_OF_FILE; status = unzGoToNextFile(zip.archive())) {
    requireIntact(status == UNZ_OK);
    std::string& name = names.emplace_back(zip.describeMember().size_filename, 0);
    zip.describeMember(name);
    if (constexpr std::string_view ending = ".npy"; name.ends_with(ending)) name.resize(name.size() - ending.size());
  }
  return names;
}

ByteStream openNpzMember(const ByteSource& archive, size_t member, int64_t mostBytes) {
  const auto zip = std::make_shared<ZipReader>(archive);
  for (size_t i = 0; i < member; ++i) unzGoToNextFile(zip->archive());
  zip->narrowMember();
  const unz_file_info64 info = zip->describeMember();
  if (info.flag & 1) unsupported("it is encrypted");
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED) {
    unsupported("it is compressed by zip method {}, where NumPy stores or deflates", info.compression_method);
  }
  if (std::cmp_greater(info.uncompressed_size, mostBytes)) {
    invalid("it would unpack to {} bytes, where at most {} are expected", info.uncompressed_size, mostBytes);
  }

  requireIntact(unzOpenCurrentFile(zip->archive()) == UNZ_OK);
  return [zip, left = info.uncompressed_size](std::span<std::byte> to) mutable {
    to = to.first(std::min<uint64_t>(to.size(), left));
    for (std::span<std::byte> rest = to; !rest.empty();) {
      const int count = unzReadCurrentFile(zip->archive(), rest.data(), std::min<size_t>(rest.size(), INT32_MAX));
      requireIntact(count > 0);
      rest = rest.subspan(count);
    }
    left -= to.size();
    // Closing checks the checksum.
    if (left == 0 && !to.empty()) requireIntact(unzCloseCurrentFile(zip->archive()) == UNZ_OK);
    return to.size();
  };
}

NpzArchive::NpzArchive(std::span<const std::byte> file) : file_(file), names_(npzNames(ByteSource::of(file))) {}

Array NpzArchive::read(size_t member, int64_t mostBytes) const try {
  if (member >= names_.size()) usageError("the .npz archive has no member {}", member);
  const ByteStream stream = openNpzMember(ByteSource::of(file_), member, mostBytes);
  // The size that is stated may be a lie, so memory is only taken for what arrives.
  std::vector<std::byte> contents;
  std::array<std::byte, 1 << 14> piece{};
  while (const size_t count = stream(piece)) contents.insert(contents.end(), piece.begin(), piece.begin() + count);
  return decodeNpy(contents);
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
