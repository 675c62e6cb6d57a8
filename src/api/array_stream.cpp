#include "api/array_stream.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "support/error.h"

namespace ingot {

ByteSource ByteSource::of(std::span<const std::byte> bytes) {
  return {bytes.size(), [bytes](uint64_t position, std::span<std::byte> to) {
            std::ranges::copy(bytes.subspan(position, to.size()), to.begin());
          }};
}

ByteSource ByteSource::ofFile(const std::filesystem::path& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) systemError("cannot read it: {}", error.message());
  const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  if (!*file) systemError("cannot read it: {}", std::strerror(errno));
  return {size, [file](uint64_t position, std::span<std::byte> to) {
            file->seekg(static_cast<std::streamoff>(position));
            if (!file->read(reinterpret_cast<char*>(to.data()), std::ssize(to))) systemError("cannot read all of it");
          }};
}

ByteStream streamOf(ByteSource source) {
  return [source = std::move(source), position = uint64_t{0}](std::span<std::byte> to) mutable {
    to = to.first(std::min<uint64_t>(to.size(), source.size - position));
    source.read(position, to);
    position += to.size();
    return to.size();
  };
}

}  // namespace ingot
